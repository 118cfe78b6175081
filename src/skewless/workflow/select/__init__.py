"""`select`: which columns are worth keeping?"""
