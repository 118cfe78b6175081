"""A module or package per command. Results are plain data."""
