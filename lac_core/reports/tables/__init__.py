"""Rows, and the formats that print them."""
