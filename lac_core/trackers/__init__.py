"""Feed TensorBoard and Weights & Biases from run folders."""
