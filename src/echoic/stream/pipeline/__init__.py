"""The synchronous, causal core: blocks in, events out."""
