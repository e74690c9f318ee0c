"""Learned controllers against LQR, on plants as a control engineer writes them."""
