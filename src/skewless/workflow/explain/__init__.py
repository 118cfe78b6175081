"""`explain`: which columns drive each label?"""
