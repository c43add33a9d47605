"""What moves in a frame."""
