"""Drive a simulated car along a course, with the predictor as a planner's forward model.

The planner is model predictive path integral control (MPPI; Williams et al., 2017). It is given
no dead time, lag or steering gain: the predictor learns those while the car drives.
"""

import numpy as np

from platform_motion_py.core import Limits, Predictor, Settings, Twist
from platform_motion_py.core.streams.commands import Steering
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase

SECOND = 10**9  # ns
WHEELBASE = 0.33  # m
LIMITS = Limits(max_vel_x=2.0, acc_lim_x=2.0, max_vel_theta=3.0, acc_lim_theta=10.0)
SPEED = 1.2  # m/s to keep

STEP = 0.1  # s between commands
PLANS, STEPS = 300, 15
# A command is a speed in m/s and a steering angle in rad.
LOWEST, HIGHEST, NOISE = (0.0, -0.5), (2.0, 0.5), (0.2, 0.2)
TEMPERATURE = 0.05  # the extra cost at which a plan's weight falls to 1 / e


def off_course(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return how far points lie to the left of the course, a slalom along x, in m."""
    return y - 0.5 * (1.0 - np.cos(x))


def improve(
    predictor: Predictor, now: int, plan: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the mean of plans (STEPS, 2) near this one, each weighted by how well it does."""
    plans = np.clip(plan + rng.normal(0.0, NOISE, (PLANS, STEPS, 2)), LOWEST, HIGHEST)
    states = predictor.rollouts(now, plans, STEP)
    if states is None:  # There is no valid odometry, so stop.
        return np.zeros_like(plan)
    x, y, _, vx, _, _ = states.T  # Each is (STEPS, PLANS).
    costs = (4.0 * off_course(x, y) ** 2 + (vx - SPEED) ** 2).sum(axis=0)
    return np.average(plans, axis=0, weights=np.exp((costs.min() - costs) / TEMPERATURE))


def drive(duration: float = 15.0) -> np.ndarray:
    """Return the simulated car's true x and y after each step."""
    # It answers late and slowly, and turns less than it is commanded to.
    car = SimulatedBase(
        BaseModel(
            limits=LIMITS, wheelbase=WHEELBASE, dead_time=0.2, lag=0.2, gain=Twist(1, 1, 0.7)
        )
    )
    predictor = Predictor(Settings(wheelbase=WHEELBASE), LIMITS)
    plan, rng, trail = np.zeros((STEPS, 2)), np.random.default_rng(0), []
    for count in range(round(duration / STEP)):
        now = SECOND + round(count * STEP * SECOND)
        # On a robot, this message comes from the odometry's topic.
        odometry = car.message('odom', Sensors())
        odometry.timestamp = now // 1000
        predictor.add_motion(odometry, now)

        plan = improve(predictor, now, plan, rng)
        speed, angle = plan[0]
        predictor.add_steering(speed, angle, now)  # It needs each command that is sent.
        car.command(car.t, Steering(speed, angle))
        plan = np.vstack((plan[1:], plan[-1:]))  # The rest is where the next search starts.

        car.run_until(car.t + STEP)
        trail.append(car.pose[:2])
    return np.array(trail)


if __name__ == '__main__':
    x, y = drive().T
    error = np.sqrt(np.mean(off_course(x, y) ** 2))
    print(f'The simulated car went {x[-1]:.1f} m, {1000 * error:.0f} mm RMS off its course.')
