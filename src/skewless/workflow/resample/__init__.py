"""`resample`: a less skewed table, for use in another tool."""
