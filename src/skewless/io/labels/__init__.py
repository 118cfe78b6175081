"""Label columns to a matrix of 0, 1 and unknown, a file per way of writing labels."""
