"""Speed beside the stock OpenCV peers, at scale, and on a GPU."""
