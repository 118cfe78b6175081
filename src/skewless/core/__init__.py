"""What every layer shares: errors, limits, checks of X and Y, threads and compiled kernels."""
