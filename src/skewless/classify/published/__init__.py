"""Published methods for skewed labels, a file for each."""
