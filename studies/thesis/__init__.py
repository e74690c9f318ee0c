"""Reproduce the thesis, and beat it."""
