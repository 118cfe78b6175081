"""Threads, compiled kernels and clusters."""
