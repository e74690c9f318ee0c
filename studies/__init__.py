"""Experiments whose results the docs report."""
