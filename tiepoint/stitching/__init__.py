"""Join cameras or photos into one panorama."""
