"""The parts of `serve`. They need the extra of that name."""
