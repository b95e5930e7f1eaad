"""Brute-force integration, which shares no code with the models that it checks."""

import numpy as np


def integral(times, values):
    """Return the integral up to each time of values (time, ...), by the trapezoid rule."""
    areas = (0.5 * (values[1:] + values[:-1]).T * np.diff(times)).T
    return np.concatenate((0.0 * areas[:1], areas.cumsum(axis=0)))


def poses_along(pose, times, twists):
    """Return x, y and unwrapped theta at each of many close times, from twists (time, 3)."""
    theta = pose[2] + integral(times, twists[:, 2])
    shift = integral(times, (twists[:, 0] + 1j * twists[:, 1]) * np.exp(1j * theta))
    return np.column_stack((pose[0] + shift.real, pose[1] + shift.imag, theta))
