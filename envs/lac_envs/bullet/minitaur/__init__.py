"""Ghost Robotics' Minitaur, a quadruped with direct drives, in PyBullet."""
