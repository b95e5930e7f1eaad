# From the motion that the odometry reports to the motion over the ground.

Estimate scale_x     # true displacement for each unit reported
Estimate scale_y
Estimate scale_theta
Estimate understeer  # s^2/m^2
Estimate saturation  # one over the square of the highest lateral acceleration, s^4/m^2
Estimate turn_lag    # s
Estimate slip        # sideslip for each unit of lateral acceleration, rad s^2/m
Estimate slip_lag    # s
Estimate offset      # how far the pose lies ahead of the point that turns on the spot, m
Estimate crab        # from the heading to the course on a straight line, rad
Estimate delay       # by which the localiser's pose trails the odometry, s
