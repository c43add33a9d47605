"""Where each camera lies in the panorama."""
