"""Data sets, and the schema by which their rows are read."""
