"""Checking and describing X and Y as estimators get them."""
