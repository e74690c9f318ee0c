"""Cost environments."""
