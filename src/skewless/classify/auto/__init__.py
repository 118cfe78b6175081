"""The default method: its members, and the blend of them."""
