"""Classifiers and their thresholds."""
