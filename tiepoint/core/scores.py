"""The type in which every measure is reported."""

Scores = dict[str, float | None]
"""Measures by name; None where the data does not allow one."""
