"""`lac certify --check`: the proof again, in ball arithmetic and with none of the prover."""
