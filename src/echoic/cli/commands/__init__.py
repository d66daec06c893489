"""Each command and its options."""
