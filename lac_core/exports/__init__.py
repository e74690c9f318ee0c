"""Write a run's controller as a file that needs no Python."""
