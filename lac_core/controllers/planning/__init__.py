"""The parts of MPC. Importing one needs CasADi."""
