"""A profile becomes orders, which the DVC stages and the demo both carry out."""
