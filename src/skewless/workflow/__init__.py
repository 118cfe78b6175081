"""Whole jobs on a Dataset. Results are plain data."""
