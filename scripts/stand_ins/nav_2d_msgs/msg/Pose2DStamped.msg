std_msgs/Header header
geometry_msgs/Pose2D pose
