"""The IMU: preintegration, its factor, its alignment with the camera, and the live filter."""
