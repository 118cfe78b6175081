"""Raw columns to numbers, a file per kind of column."""
