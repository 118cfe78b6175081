"""Files to a Dataset and back."""
