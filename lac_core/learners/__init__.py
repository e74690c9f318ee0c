"""LAC, LATC and SAC, as batched tensor programs with a leading member axis."""
