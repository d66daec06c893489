"""Runs pipelines in real time, between their sources and their sinks."""
