"""What the live page and the report both show."""
