"""The training loop. It knows nothing of files or processes."""
