"""Job 3: register and stitch overlapping cameras."""
