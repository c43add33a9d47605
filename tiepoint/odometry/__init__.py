"""Job 4: visual odometry."""
