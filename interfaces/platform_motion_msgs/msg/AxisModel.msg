# How one of x, y and theta responds to its command.

Estimate gain          # steady velocity for each unit commanded
Estimate lag           # first-order time constant, s
Estimate acceleration  # m/s^2 or rad/s^2
Estimate deceleration  # the same, as a magnitude
