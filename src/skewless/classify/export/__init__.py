"""Other libraries' fitted estimators as predictors, and as plain arrays where that can be."""
