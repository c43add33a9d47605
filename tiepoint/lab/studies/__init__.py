"""Several methods' runs side by side, for DVC and the report."""
