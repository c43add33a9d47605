"""Track a camera against a map of keyframes and landmarks."""
