"""The paper's stitching, frame by frame on a plane, and its baseline."""
