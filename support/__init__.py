"""What the tests and the scripts share. Neither imports the other."""
