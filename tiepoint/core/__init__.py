"""What every job shares: frames, cameras, poses, detections, keypoints, settings and errors."""
