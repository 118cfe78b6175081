"""The table of named methods, and building one from its name."""
