"""Choose the command that ends nearest to a goal, with the predictor as the forward model."""

import math

from platform_motion_py.core import PlatformMotionMessage, Predictor, Twist

SECOND = 10**9  # ns
GOAL = 0.9, 0.4

predictor, now = Predictor(), 100 * SECOND
# On a robot, every message and command goes in, and the model learns how the base answers.
odometry = PlatformMotionMessage(
    timestamp=now // 1000,
    position=[0.0, 0.0, 0.0],
    orientation=[0.0, 0.0, 0.0, 1.0],
    velocity=[0.5, 0.0, 0.0],
    rotation_rate=[0.0, 0.0, 0.0],
)
predictor.add_motion(odometry, now)


def miss(command: Twist) -> float:
    """Return how far from the goal the robot would be after two seconds of this command."""
    (end,) = predictor.rollout([(now, command)], [now + 2 * SECOND])
    return math.dist(end.pose[:2], GOAL)


best = min((Twist(vx=0.5, omega=0.25 * step) for step in range(-4, 5)), key=miss)
print(f'{best} ends {miss(best):.2f} m from the goal')
