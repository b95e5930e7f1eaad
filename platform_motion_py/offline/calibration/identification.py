"""Fits the dead time, and each axis's limits, lag and gain, to a track and its commands."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.spatial.history import Array
from ..analysis.scoring import Track
from .response_fit import ACC, DECEL, GAIN, LAG, STEP, Windows, fit

SPACING = 0.1  # s between the samples used; over less, encoders beat against the odometry's rate
SMOOTHING = 0.3  # s; width of the median that speeds are read from
LEAST_MOTION = 0.02  # m/s or rad/s; an axis that stays under this, or its noise, was not used
LEAST_DOUBT = 0.005  # share of a value; the base is no exact ramp, whatever the residuals say


class Measured(NamedTuple):
    """A value and its standard error. Unless it was `reached`, the robot may do more."""

    value: float
    error: float
    reached: bool = True


@dataclasses.dataclass(slots=True)
class AxisFit:
    """What one axis showed. None is what it never did."""

    lowest: Measured | None = None
    highest: Measured | None = None
    acceleration: Measured | None = None
    deceleration: Measured | None = None
    lag: Measured | None = None
    gain: Measured | None = None  # speed reached for each unit commanded


class _Speeds:
    """One axis's velocity by the poses, smoothed, and the most that it shows."""

    def __init__(self, t: Array, travel: Array, asked: Array) -> None:
        self._t, self._asked = 0.5 * (t[1:] + t[:-1]), asked
        raw = np.diff(travel) / np.diff(t)
        reach = max(1, int(SMOOTHING / float(np.median(np.diff(t))) / 2))
        windows = sliding_window_view(np.pad(raw, reach, mode='reflect'), 2 * reach + 1)
        self.smooth = np.median(windows, axis=1)
        # Of the smoothed signal: a noisy source shows a steady speed as well as any.
        changes = np.abs(np.diff(self.smooth[:: 2 * reach + 1]))
        noise = float(np.percentile(changes, 25)) / 0.45 if len(changes) else 0.0
        self._noise = min(noise, float(np.median(np.abs(raw - self.smooth))) * 1.5)
        self._reach, self._floor = reach, max(LEAST_MOTION, 4.0 * self._noise)

    def top(self, sign: float) -> Measured | None:
        """Return the highest speed that was held one way."""
        speeds = sign * self.smooth
        if len(speeds) < 2 or speeds.max() < self._floor:
            return None
        # The very highest is the plateau plus noise; the middle of those near it is the plateau.
        near = speeds >= speeds.max() - 5.0 * self._noise
        top = float(np.median(speeds[near]))
        if top < 0.5 * self._floor:
            return None
        # Where more was asked, a brief overshoot is not the top speed: the plateau after it is.
        steady = np.abs(np.gradient(speeds)) <= max(self._noise, LEAST_DOUBT * top)
        pressed = steady & (speeds > 0.8 * top) & (sign * self._asked > 1.05 * top)
        if pressed.sum() > 2 * near.sum():
            near, top = pressed, float(np.median(speeds[pressed]))
        held = speeds >= 0.97 * top - self._noise
        reached = held.sum() > 3 and np.mean(sign * self._asked[held] > 1.05 * top) > 0.5
        scatter = self._noise / math.sqrt(max(1.0, near.sum() / (2 * self._reach + 1)))
        # Choosing the highest leans upwards by about the noise, however long the plateau is.
        error = math.hypot(scatter, max(self._noise, LEAST_DOUBT * top))
        return Measured(sign * top, error, bool(reached))

    def rates(self) -> list[Measured | None]:
        """Return the highest acceleration and deceleration that were seen, as lower bounds."""
        later = np.interp(self._t + SMOOTHING, self._t, self.smooth)
        change, faster = np.abs(later - self.smooth), np.abs(later) > np.abs(self.smooth)
        clear = change > self._floor
        return [self._rate(change[clear & faster]), self._rate(change[clear & ~faster])]

    def _rate(self, changes: Array) -> Measured | None:
        if not len(changes):
            return None
        top = float(np.percentile(changes, 98)) / SMOOTHING
        return Measured(top, math.hypot(1.4 * self._noise / SMOOTHING, 0.05 * top), False)


def identify(track: Track, sent: Array, commands: Array) -> tuple[list[AxisFit], Measured | None]:
    """Return the fit of x, y and theta, and the dead time. `sent` times the commands (n, 3)."""
    t, breaks, travel = _travel(track)
    asked = np.vstack((np.zeros(3), commands))[np.searchsorted(sent, t[:-1], 'right')]
    fits, driven = [], []
    for axis in range(3):
        speeds = _Speeds(t, travel[:, axis], asked[:, axis])
        # A base that is never told to go sideways only skids or rocks that way.
        moved = axis != 1 or (commands if len(commands) else track.twists)[:, 1].any()
        result = AxisFit(speeds.top(-1.0), speeds.top(1.0)) if moved else AxisFit()
        fits.append(result)
        if result.lowest or result.highest:
            result.acceleration, result.deceleration = speeds.rates()
            tops = [
                top.value if top and top.reached else sign * np.inf
                for sign, top in ((-1, result.lowest), (1, result.highest))
            ]
            windows = Windows(
                t, breaks, travel[:, axis], speeds.smooth, sent, commands[:, axis], tops
            )
            if windows.telling:
                driven.append((result, windows, asked[:, axis]))
    if not driven:
        return fits, None
    delay, found = fit([windows for _, windows, _ in driven])
    for (result, _, wanted), (values, errors, binding) in zip(driven, found, strict=True):
        measured = [
            Measured(value, float(np.hypot(error, LEAST_DOUBT * value)))
            for value, error in zip(values.tolist(), errors.tolist(), strict=True)
        ]
        result.lag, result.gain = measured[LAG], measured[GAIN]
        answered = wanted * result.gain.value
        result.lowest = _unless_explained(result.lowest, float(answered.min()))
        result.highest = _unless_explained(result.highest, float(answered.max()))
        if binding[0]:
            result.acceleration = _credible(measured[ACC], result.acceleration)
        if binding[1]:
            result.deceleration = _credible(measured[DECEL], result.deceleration)
    # A ramp starts on a step of the fit's simulation, so the dead time is known no finer.
    return fits, Measured(delay[0], math.hypot(delay[1], 0.5 * STEP))


def _unless_explained(top: Measured | None, answered: float) -> Measured | None:
    """Doubt a top speed if the base falls as far short of every command as it did there."""
    return top._replace(reached=False) if top and answered / top.value <= 1.05 else top


def _credible(fitted: Measured, seen: Measured | None) -> Measured:
    """Return the fitted limit, unless the base was seen to do far more than that."""
    return seen if seen and seen.value - 2.0 * seen.error > 1.5 * fitted.value else fitted


def _travel(track: Track) -> tuple[Array, Array, Array]:
    """Return times about SPACING apart, their count of breaks, and the body frame's travel."""
    (dx, dy, turn), dt = np.diff(track.poses, axis=0).T, np.diff(track.t)
    chord = (dx + 1j * dy) * np.exp(-1j * (track.poses[:-1, 2] + 0.5 * turn))
    arc = chord / np.sinc(turn / (2 * np.pi))
    by_poses, by_twists = (
        np.column_stack((arc.real, arc.imag, turn)),
        track.twists[1:] * dt[:, None],
    )
    steps = np.where(np.diff(track.breaks)[:, None], by_twists, by_poses)
    travel = np.vstack((np.zeros(3), np.cumsum(steps, axis=0)))
    every = max(1, round(SPACING / float(np.median(dt))))
    return track.t[::every], track.breaks[::every], travel[::every]
