"""Measures of imbalance, prediction and stability."""
