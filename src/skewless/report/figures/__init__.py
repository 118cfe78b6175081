"""Every figure of a report, as a function that draws on Matplotlib axes and returns them."""
