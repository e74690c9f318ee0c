"""Finds what to try. A fault here can cost time or volume, but cannot prove what is false."""
