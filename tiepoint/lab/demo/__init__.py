"""A small run of all five jobs on rendered scenes."""
