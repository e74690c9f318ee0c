"""What LAC reaches in minutes on the environments that the thesis did not use."""
