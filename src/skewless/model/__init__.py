"""Raw columns to features, and the trained model with its file."""
