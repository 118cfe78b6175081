"""Features from the earlier rows of each entity, such as a card or a machine."""
