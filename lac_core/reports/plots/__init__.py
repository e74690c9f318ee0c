"""Charts, in the terminal and as figures."""
