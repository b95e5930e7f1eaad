"""Operations on arrays of planar poses, (n, 3) of x, y and yaw."""

import numpy as np

from ...core.math.history import Array


def along_odometry(
    t: Array, poses: Array, odometry_t: Array, odometry: Array, breaks: Array
) -> tuple[Array, Array]:
    """Interpolate a localiser's poses along the odometry's path; return times and poses.

    The odometry's turns are scaled by their overall slip. The residual at each pose is spread over
    the time before it: first in yaw, then in the position. All yaws are unwrapped.
    """
    times = np.union1d(t, odometry_t[(odometry_t > t[0]) & (odometry_t < t[-1])])
    indices = times.searchsorted(t)
    x, y, theta = (np.interp(times, odometry_t, axis) for axis in odometry.T)
    continuous = np.diff(np.interp(times, odometry_t, breaks)) == 0.0  # A reset is no motion.
    turns = np.diff(theta) * continuous
    steps = np.diff(x + 1j * y) * np.exp(-0.5j * (theta[1:] + theta[:-1])) * continuous

    def through(driven: Array, given: Array) -> Array:
        """Return the running sum of steps, corrected to pass through the given values."""
        total = np.append(0.0, np.cumsum(driven))
        return np.asarray(total + np.interp(times, t, given - total[indices]))

    reported = np.diff(np.append(0.0, np.cumsum(turns))[indices])
    # Poses far apart may have turned the long way round.
    turned = reported + np.angle(np.exp(1j * (np.diff(poses[:, 2]) - reported)))
    scale = (reported @ turned + 0.01) / (reported @ reported + 0.01)
    yaw = through(scale * turns, poses[0, 2] + np.append(0.0, np.cumsum(turned)))
    place = through(steps * np.exp(0.5j * (yaw[1:] + yaw[:-1])), poses[:, 0] + 1j * poses[:, 1])
    return times, np.column_stack((place.real, place.imag, yaw))


def compose(frames: Array, poses: Array) -> Array:
    """Return poses (n, 3), each given in a frame, in the frame that those are given in."""
    shift = np.exp(1j * frames[:, 2]) * (poses[:, 0] + 1j * poses[:, 1])
    return np.asarray(frames + np.column_stack((shift.real, shift.imag, poses[:, 2])))


def inverse(poses: Array) -> Array:
    """Return the origin as seen from each pose."""
    shift = -np.exp(-1j * poses[:, 2]) * (poses[:, 0] + 1j * poses[:, 1])
    return np.column_stack((shift.real, shift.imag, -poses[:, 2]))


def arcs(poses: Array, twists: Array, dt: Array) -> Array:
    """Return where each pose is after following its twist for so long."""
    turn = twists[:, 2] * dt
    chord = (twists[:, 0] + 1j * twists[:, 1]) * dt * np.sinc(turn / (2 * np.pi))
    chord *= np.exp(0.5j * turn)
    return compose(poses, np.column_stack((chord.real, chord.imag, turn)))
