"""Evidence about trained controllers. See docs/evidence.md."""
