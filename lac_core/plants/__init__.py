"""Any Gymnasium environment, made, checked and stepped in batches."""
