"""Folds that keep rare labels and groups in order."""
