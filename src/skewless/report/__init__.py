"""Results as terminal tables. Computes nothing."""
