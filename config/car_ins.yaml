# A road car with a GNSS/INS and no wheel odometry. docs/ins.md explains the conventions.
/**:  # Any node name, in any namespace.
  ros__parameters:
    input: ins            # read fix, imu and velocity in place of odom; outputs are in map
    # datum: [37.7210, -122.4723, 30.0]  # latitude, longitude, altitude of the origin of map
    # antenna_offset: [1.2, 0.0, 1.5]    # m forward, left and up from the base
    # imu_rotation: [0.0, 0.0, 1.5708]   # roll, pitch and yaw of the imu on the base, rad
    twist_frame: body     # world if velocity is east and north, as many receivers report it
    odom_timeout: 1.0     # s for which a lost fix is ridden out
    rate: 100.0           # Hz

    min_vel_x: -5.0       # m/s; reverse
    max_vel_x: 45.0       # m/s
    max_vel_theta: 1.0    # rad/s
    acc_lim_x: 4.0        # m/s^2
    decel_lim_x: -9.0
    acc_lim_theta: 2.0    # rad/s^2
    min_vel_y: -1.0       # m/s; an INS sees the car slip, and its antenna swing
    max_vel_y: 1.0
