"""Ground truth, and the measures that compare results with it."""
