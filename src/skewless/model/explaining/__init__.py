"""From a predictor's contributions to statements about the columns of the user's table."""
