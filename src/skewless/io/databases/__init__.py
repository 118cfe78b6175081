"""Tables in PostgreSQL, SQLite and DuckDB: a module for each, and reading and writing any."""
