# A small Ackermann-steered base, with wheel odometry, commanded by speed and yaw rate.
# `platform_motion calibrate` writes such a file from a recording of your own robot.
/**:  # Any node name, in any namespace.
  ros__parameters:
    min_vel_x: -2.0       # m/s; reverse
    max_vel_x: 6.0        # m/s
    max_vel_theta: 3.5    # rad/s; about the top speed over the turning radius at that speed
    acc_lim_x: 3.0        # m/s^2
    decel_lim_x: -5.0     # the brakes are stronger than the motor
    acc_lim_theta: 10.0   # rad/s^2; set by the steering servo
    command_timeout: 0.5  # s; the base controller's own cmd_vel timeout, or 0 if it has none
