# A planar base, as identified from its commands, its odometry and its localiser.

std_msgs/Header header  # when it was identified; the frame is empty

# From the commands to the motion that the odometry reports.
Estimate dead_time   # from a command to its first effect, s
AxisModel x
AxisModel y
AxisModel theta
Estimate understeer  # s^2/m^2
Estimate coupling    # 1 if the base keeps a twist's curvature, as a car does; 0 if its yaw rate

# Identified only with a localiser, and all zero without one.
bool has_wheels
WheelModel wheels
