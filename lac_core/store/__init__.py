"""The run folder: the only channel between trainers and whoever watches them."""
