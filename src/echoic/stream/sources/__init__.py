"""Where input comes from. Every source is an iterable of blocks."""
