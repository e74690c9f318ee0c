"""What acts on a plant: a trained policy, LQR, MPC, or an imported one."""
