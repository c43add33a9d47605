"""DeepCA-VO, the paper's network, and its training."""
