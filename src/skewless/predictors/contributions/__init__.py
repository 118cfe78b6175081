"""How much each group of features moves a score from that of some background rows."""
