"""Distances, nearest neighbours and natural neighbours."""
