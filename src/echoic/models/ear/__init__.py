"""A small causal network that says, frame by frame, where one singer's syllables are and which."""
