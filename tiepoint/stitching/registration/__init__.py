"""The homography between two images."""
