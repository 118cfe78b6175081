"""`suggest`: which rows should be labelled next?"""
