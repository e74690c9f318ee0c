"""The Franka Emika Panda under torque control. See docs/panda.md."""
