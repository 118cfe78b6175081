"""How labels are written in a table, a module for each style."""
