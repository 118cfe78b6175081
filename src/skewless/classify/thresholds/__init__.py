"""Choosing where each label's score turns into a yes."""
