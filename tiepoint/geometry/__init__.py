"""Cameras, poses, homographies and boxes."""
