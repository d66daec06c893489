"""Tone experiments: their stimuli, their trials, and fitting the model to them."""
