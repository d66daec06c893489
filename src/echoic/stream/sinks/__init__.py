"""Where live events go. No sink can hold up the pipeline."""
