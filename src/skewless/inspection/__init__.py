"""Looking into data and models: drift, explanations and leaks."""
