"""Files: tables, images, video, trajectories, calibration and atomic outputs."""
