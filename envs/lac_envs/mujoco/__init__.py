"""The tasks that MuJoCo simulates."""
