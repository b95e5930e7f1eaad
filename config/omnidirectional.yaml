# A base on mecanum or omni wheels: it also moves sideways.
# `platform_motion calibrate` writes such a file from a recording of your own robot.
/**:  # Any node name, in any namespace.
  ros__parameters:
    min_vel_x: -0.8       # m/s
    max_vel_x: 0.8
    min_vel_y: -0.6       # m/s; to the right
    max_vel_y: 0.6
    max_speed_xy: 0.8     # m/s; no faster on a diagonal than straight ahead
    max_vel_theta: 2.0    # rad/s
    acc_lim_x: 2.0        # m/s^2
    acc_lim_y: 2.0        # at its default of 0, sideways commands would be ignored
    acc_lim_theta: 3.2    # rad/s^2
    command_timeout: 0.5  # s; the base controller's own cmd_vel timeout, or 0 if it has none
