"""Statistics and tables, read from run folders."""
