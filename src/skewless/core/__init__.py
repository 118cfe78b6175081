"""Checks of X and Y, threads and compiled kernels."""
