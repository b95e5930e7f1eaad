# The limits of a planar base. The order of the fields is part of the wire format.

# Velocities, in m/s and rad/s.
float64 min_vel_x
float64 max_vel_x
float64 min_vel_y
float64 max_vel_y
float64 max_vel_theta

# Accelerations, in m/s^2 and rad/s^2.
float64 acc_lim_x
float64 decel_lim_x
float64 acc_lim_y
float64 decel_lim_y
float64 acc_lim_theta
float64 decel_lim_theta

# Speeds in any direction, in m/s and rad/s. A negative one is switched off.
float64 min_speed_xy
float64 max_speed_xy
float64 min_speed_theta
