"""A file per format, and the table that picks one by a file's name."""
