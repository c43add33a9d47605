"""Object detectors behind one interface."""
