"""Calibrate cameras from views of a chessboard."""
