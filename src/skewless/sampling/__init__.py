"""Which rows to keep or add."""
