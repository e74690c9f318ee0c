"""Is LAC more robust than SAC? See docs/robustness.md."""
