"""Which columns to keep: bins, filters, aggregators and the selector."""
