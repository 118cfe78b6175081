"""Holding out rows: at random, by entity or forward in time, and finding which a table needs."""
