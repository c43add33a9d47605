"""A reviewed run's folder: the edits in their own file, and the raw result beside them."""

EDITS = "edits.json"
RAW = "raw"
