"""Place what a scan saw, by where the robot was at the scan's stamp."""

import math

from platform_motion_py.core import PlatformMotionMessage, Predictor

START = 100 * 10**9  # ns

predictor = Predictor()
for tenth in range(30):  # Three seconds of 10 Hz odometry, at 0.5 m/s.
    now = START + tenth * 10**8
    odometry = PlatformMotionMessage(
        timestamp=now // 1000,
        position=[0.05 * tenth, 0.0, 0.0],
        orientation=[0.0, 0.0, 0.0, 1.0],
        velocity=[0.5, 0.0, 0.0],
        rotation_rate=[0.0, 0.0, 0.0],
    )
    predictor.add_motion(odometry, now)

stamp, distance = START + 1_230_000_000, 2.0  # An old scan, which saw something straight ahead.
if state := predictor.state_at(stamp):
    x, y, theta = state.pose
    obstacle = x + distance * math.cos(theta), y + distance * math.sin(theta)
    print('The obstacle is at ({:.3f}, {:.3f})'.format(*obstacle))
