"""DeepCA-VO (Xiong and Liu)."""
