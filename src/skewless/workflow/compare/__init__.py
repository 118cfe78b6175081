"""`compare`: which method works on this table?"""
