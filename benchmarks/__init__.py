"""Timings, each against its target."""
