"""Alert policies, and the thresholds that meet them."""
