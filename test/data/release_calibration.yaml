# Calibrated from the recording "drive".
#
# kinematic RMS error at 0.2 s: position 11.53 mm before, 0.87 after; yaw 12.44 mrad before, 1.67 after
# kinematic RMS error at 0.5 s: position 55.19 mm before, 1.76 after; yaw 52.66 mrad before, 3.59 after
/**:
  ros__parameters:
    # min_vel_x:                # not exercised by the recording
    max_vel_x: 0.701            # m/s
    acc_lim_x: 0.801            # m/s^2
    decel_lim_x: -0.801         # m/s^2
    # min_vel_y:                # not exercised by the recording
    # max_vel_y:                # not exercised by the recording
    # acc_lim_y:                # not exercised by the recording
    # decel_lim_y:              # not exercised by the recording
    max_vel_theta: 1.4          # rad/s; seen, but not exercised to its limit: may be more
    acc_lim_theta: 2.5          # rad/s^2
    decel_lim_theta: -2.44      # rad/s^2
    command_delay: 0.15         # s
    model: "adaptive"
