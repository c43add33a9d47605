"""Job 1: cull keypoints on moving objects in RGB-D video, and track the camera."""
