"""What change detection knows of birds: what is song, whose it is, how it drifts and how much there is."""
