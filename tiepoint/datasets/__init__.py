"""Readers for benchmarks' layouts and for users' own footage."""
