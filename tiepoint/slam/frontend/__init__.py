"""The front end: from a frame to its pose in the map."""
