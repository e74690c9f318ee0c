"""The tasks that PyBullet simulates."""
