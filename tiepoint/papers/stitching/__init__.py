"""Stitching with a learned descriptor and Poisson ghost removal."""
