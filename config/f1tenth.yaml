# An F1TENTH car: steering commands, wheel odometry, a particle filter and an IMU.
# docs/recipes.md has the launch line. The limits are examples: `platform_motion calibrate` finds
# those of your own car.
/**:  # Any node name, in any namespace.
  ros__parameters:
    cmd_vel_type: ackermann  # needs ackermann_msgs
    wheelbase: 0.32       # m; measure your car's, or leave it out to have it learned
    use_pose: true        # the particle filter; the result is predicted/map_pose
    # The filter gives the laser's pose, and stamps it when it publishes it.
    pose_mounting: [0.27, 0.0, 0.11, 0.0, 0.0, 0.0]  # the stock laser: x, y, z, roll, pitch, yaw
    align_pose: true
    use_imu: true         # mounted any way round
    rate: 100.0           # Hz

    min_vel_x: -2.0       # m/s; reverse
    max_vel_x: 6.0        # m/s
    max_vel_theta: 5.0    # rad/s
    acc_lim_x: 3.0        # m/s^2
    decel_lim_x: -5.0
    acc_lim_theta: 10.0   # rad/s^2
