"""What the pipeline's stages do, as typed functions. `orders.Step` says how they are written."""
