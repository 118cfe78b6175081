"""Writing tables and other outputs."""
