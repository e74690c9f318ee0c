"""`lac audit`: statistical evidence of stability."""
