# A differential or skid-steer base: it drives along x and turns on the spot.
# `platform_motion calibrate` writes such a file from a recording of your own robot.
/**:  # Any node name, in any namespace.
  ros__parameters:
    min_vel_x: -0.5       # m/s; reverse
    max_vel_x: 0.5        # m/s
    max_vel_theta: 2.0    # rad/s
    acc_lim_x: 2.5        # m/s^2
    decel_lim_x: 0.0      # 0 brakes as hard as it accelerates
    acc_lim_theta: 3.2    # rad/s^2
    command_timeout: 0.5  # s; the base controller's own cmd_vel timeout, or 0 if it has none
