"""Follow targets from frame to frame."""
