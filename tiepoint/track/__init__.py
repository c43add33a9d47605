"""Job 5: track a bird."""
