"""Simulates the change detector on a user's own recordings."""
