"""The pipeline, the trained model, its file and its migrations."""
