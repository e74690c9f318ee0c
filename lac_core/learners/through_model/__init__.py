"""`lac-model`: a controller that learns from the gradient of its cost through a Model."""
