"""A module for each kind of column."""
