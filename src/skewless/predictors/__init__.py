"""Fitted models as plain arrays. They score rows, and know nothing of training."""
