"""Tables whose rows are not yet one per item with its labels, a file per way of mending that."""
