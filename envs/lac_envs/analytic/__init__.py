"""The built-in plants that are Models."""
