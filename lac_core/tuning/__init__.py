"""Search for good settings, with trials that are ordinary runs."""
