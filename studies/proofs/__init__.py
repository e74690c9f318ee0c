"""Proved regions of attraction, beside the published ones."""
