"""Exposure, seams and painting."""
