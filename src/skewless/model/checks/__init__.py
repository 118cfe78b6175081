"""Comparing new rows with the training rows, a file per kind of summary."""
