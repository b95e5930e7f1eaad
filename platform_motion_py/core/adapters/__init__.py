"""From ROS, bag and PolySync messages to planar measurements."""
