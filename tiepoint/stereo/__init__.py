"""Job 2: match a stereo pair by object."""
