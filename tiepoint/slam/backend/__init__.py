"""The back end: keyframes, bundle adjustment, loops and scale."""
