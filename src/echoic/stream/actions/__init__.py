"""What a trigger does in the world."""
