"""Lenses, two views, KLT, disparity and chessboards."""
