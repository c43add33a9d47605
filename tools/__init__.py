"""Helpers that the Makefile runs."""
