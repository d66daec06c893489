"""Work on recordings."""
