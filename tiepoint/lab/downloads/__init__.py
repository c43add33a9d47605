"""Fetch public data sets and detector weights."""
