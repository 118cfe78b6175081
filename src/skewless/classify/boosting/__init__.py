"""Gradient-boosted trees, grown by LightGBM."""
