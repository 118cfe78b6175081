"""The parts of `AutoClassifier`. What they learn is plain arrays, which the model file holds."""
