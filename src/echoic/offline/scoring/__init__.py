"""Scores labels and rules against annotations, and tests the syntax of song."""
