"""Causal segmenters: blocks of input in, sounds out."""
