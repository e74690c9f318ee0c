"""A Crazyflie quadrotor in PyBullet, and its tasks."""
