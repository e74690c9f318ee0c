"""What the seeds of a condition say together."""
