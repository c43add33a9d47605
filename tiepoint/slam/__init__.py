"""A camera's trajectory and map, from one camera, two, or depth."""
