"""Launch, schedule, stop and resume runs."""
