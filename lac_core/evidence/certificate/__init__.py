"""`lac certify`: proofs of a region of attraction. docs/proofs.md gives the argument."""
