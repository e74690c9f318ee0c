"""A user's plant as its run keeps it: the files, and the one routine that loads them."""
