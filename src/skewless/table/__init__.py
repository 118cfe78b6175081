"""Tables in memory, before and after their cells are parsed."""
