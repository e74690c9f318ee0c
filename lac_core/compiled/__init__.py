"""What Numba kernels are built from. Importing this package loads nothing."""
