# A robot driven over a slow link, with the node on the operator's computer. See docs/recipes.md.
# The times suit a link that takes 0.3 s each way, and the limits a small differential base.
/**:  # Any node name, in any namespace.
  ros__parameters:
    stamp_clock: own      # the robot's clock need not be synchronised with this one
    link_delay: 0.3       # s; the least delay from the robot
    odom_timeout: 3.0     # s; above the worst delay from the robot
    command_delay: 0.3    # s; the delay to the robot, plus the base's own
    lookahead: 0.3        # s; show where the robot will be when the next command reaches it
    command_timeout: 0.5  # s; the base controller's own cmd_vel timeout, or 0 if it has none
    publish_tf: true      # base_link_predicted, for RViz
    path_horizon: 2.0     # s of predicted/path

    min_vel_x: -0.5       # m/s; reverse
    max_vel_x: 0.5        # m/s
    max_vel_theta: 2.0    # rad/s
    acc_lim_x: 2.5        # m/s^2
    acc_lim_theta: 3.2    # rad/s^2
