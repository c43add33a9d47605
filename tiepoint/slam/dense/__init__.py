"""The still world in 3D: depth fused into a mesh, and a grid to drive on."""
