"""One list of typed layers, and what reads it: NumPy, storage, ONNX and C. Nothing loads torch."""
