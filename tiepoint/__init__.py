"""Keypoint vision for scenes that move. The commands are functions in `tiepoint.api`."""
