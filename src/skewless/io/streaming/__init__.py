"""Reading and writing tables that are too large to hold, a piece at a time."""
