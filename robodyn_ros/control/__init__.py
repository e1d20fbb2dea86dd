"""What to command: plain classes that are given arrays and a time, and know nothing of ROS."""
