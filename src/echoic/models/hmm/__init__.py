"""Hidden Markov models: one that learns as it listens, and a variational fit. They share their kernels."""
