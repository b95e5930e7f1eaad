"""Reads a base's top speeds from its track, and has the physical model find the rest."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.math.history import Array
from ...core.model.base_model import Drive, Estimate
from ...core.model.physical_models import AXES
from ...core.model.tuning import Tuning
from ..analysis.replay import Setup
from ..analysis.scoring import Track

SPACING_S = 0.1  # between the samples used; over less, encoders beat against the odometry's rate
SMOOTHING_S = 0.3  # width of the median that speeds are read from
MIN_SPEED = 0.02  # m/s or rad/s; an axis that stays under this, or its noise, was not used
MIN_RELATIVE_ERROR = 0.005  # a floor, since no base follows the model exactly
MAX_RATE_ERROR = 0.15  # relative; with more, an acceleration limit was hardly ever reached
UNLIMITED = 1000.0  # m/s or rad/s
FINE_TUNING = Tuning(step_s=0.01, drift_scale=0.0)  # for a base that does not change meanwhile


class Measured(NamedTuple):
    """A value and its standard error. Unless it was `reached`, the robot may do more."""

    value: float
    error: float
    reached: bool = True


@dataclasses.dataclass(slots=True)
class AxisFit:
    """What one axis showed. None is for what was not exercised."""

    lowest: Measured | None = None
    highest: Measured | None = None
    acceleration: Measured | None = None
    deceleration: Measured | None = None
    lag: Measured | None = None
    gain: Measured | None = None  # speed reached for each unit commanded


class _Speeds:
    """One axis's velocity by the poses, smoothed, and the most that it shows."""

    def __init__(self, t: Array, displacement: Array, commanded: Array) -> None:
        self._t, self._commanded = 0.5 * (t[1:] + t[:-1]), commanded
        raw = np.diff(displacement) / np.diff(t)
        half_width = max(1, int(SMOOTHING_S / float(np.median(np.diff(t))) / 2))
        windows = sliding_window_view(np.pad(raw, half_width, mode='reflect'), 2 * half_width + 1)
        self.smooth = np.median(windows, axis=1)
        # Of the smoothed signal: a noisy source shows a steady speed as well as any.
        changes = np.abs(np.diff(self.smooth[:: 2 * half_width + 1]))
        noise = float(np.percentile(changes, 25)) / 0.45 if len(changes) else 0.0
        self._noise = min(noise, float(np.median(np.abs(raw - self.smooth))) * 1.5)
        self._half_width, self._floor = half_width, max(MIN_SPEED, 4.0 * self._noise)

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
        # Where more was commanded, the top speed is the plateau that follows any overshoot.
        steady = np.abs(np.gradient(speeds)) <= max(self._noise, MIN_RELATIVE_ERROR * top)
        saturated = steady & (speeds > 0.8 * top) & (sign * self._commanded > 1.05 * top)
        if saturated.sum() > 2 * near.sum():
            near, top = saturated, float(np.median(speeds[saturated]))
        held = speeds >= 0.97 * top - self._noise
        reached = held.sum() > 3 and np.mean(sign * self._commanded[held] > 1.05 * top) > 0.5
        scatter = self._noise / math.sqrt(max(1.0, near.sum() / (2 * self._half_width + 1)))
        # Choosing the highest is biased upwards by about the noise, however long the plateau is.
        error = math.hypot(scatter, max(self._noise, MIN_RELATIVE_ERROR * top))
        return Measured(sign * top, error, bool(reached))

    def gain(self) -> float:
        """Return the fraction of its command that the base holds below top speed, or else 1."""
        speeds, commanded = self.smooth, self._commanded
        held = (
            np.abs(np.interp(self._t - SMOOTHING_S, self._t, speeds) - speeds) < 0.5 * self._floor
        )
        held &= (speeds > 0.9 * speeds.min()) & (speeds < 0.9 * speeds.max())
        held &= (np.abs(speeds) > self._floor) & (speeds * commanded > 0.0)
        return float(np.median(speeds[held] / commanded[held])) if held.sum() > 3 else 1.0

    def rates(self) -> list[Measured | None]:
        """Return the highest acceleration and deceleration that were seen, as lower bounds."""
        later = np.interp(self._t + SMOOTHING_S, self._t, self.smooth)
        change, faster = np.abs(later - self.smooth), np.abs(later) > np.abs(self.smooth)
        clear = change > self._floor
        return [self._rate(change[clear & faster]), self._rate(change[clear & ~faster])]

    def _rate(self, changes: Array) -> Measured | None:
        if not len(changes):
            return None
        top = float(np.percentile(changes, 98)) / SMOOTHING_S
        return Measured(top, math.hypot(1.4 * self._noise / SMOOTHING_S, 0.05 * top), False)


def identify(
    setup: Setup, track: Track, sent: Array, commands: Array
) -> tuple[list[AxisFit], Measured | None]:
    """Return the fit of x, y and theta, and the dead time. `sent` times the commands (n, 3)."""
    t, displacement = _displacement(track)
    commanded = np.vstack((np.zeros(3), commands))[np.searchsorted(sent, t[:-1], 'right')]
    fits, gains = [], []
    for axis in range(3):
        speeds = _Speeds(t, displacement[:, axis], commanded[:, axis])
        # A base that is never commanded to go sideways only skids or rocks that way.
        moved = axis != 1 or (commands if len(commands) else track.twists)[:, 1].any()
        fits.append(fit := AxisFit(speeds.top(-1.0), speeds.top(1.0)) if moved else AxisFit())
        gains.append(speeds.gain())
        if fit.lowest or fit.highest:
            fit.acceleration, fit.deceleration = speeds.rates()
    driven = [
        bool(f.lowest or f.highest) and np.ptp(commanded[:, i]) > 1e-3 for i, f in enumerate(fits)
    ]
    if not any(driven):
        return fits, None
    # A top speed is no limit if the base falls as far short of every command.
    for fit, gain, wanted in zip(fits, gains, commanded.T, strict=True):
        fit.lowest = _unless_explained(fit.lowest, gain * float(wanted.min()))
        fit.highest = _unless_explained(fit.highest, gain * float(wanted.max()))
    drive = _drive(setup, fits)
    for fit, found, used in zip(fits, (drive.x, drive.y, drive.theta), driven, strict=True):
        if used:
            fit.lag, fit.gain = _measured(found.lag), _measured(found.gain)
            fit.acceleration = _fitted_or_seen(_measured(found.acceleration), fit.acceleration)
            fit.deceleration = _fitted_or_seen(_measured(found.deceleration), fit.deceleration)
    value, error = drive.dead_time
    # A ramp starts on a step of the model, so the dead time is known no finer.
    return fits, Measured(
        value, math.hypot(error, 0.5 * FINE_TUNING.step_s)
    ) if error < 0.1 else None


def _drive(setup: Setup, fits: list[AxisFit]) -> Drive:
    """Return the physical model after a pass, within the top speeds that were reached."""
    values = {'max_speed_xy': -1.0}
    for axis, fit in zip(AXES, fits, strict=True):
        for name, top, none in ('min', fit.lowest, -UNLIMITED), ('max', fit.highest, UNLIMITED):
            values[f'{name}_vel_{axis}'] = top.value if top and top.reached else none
        if fit.acceleration:
            values[f'acc_lim_{axis}'] = fit.acceleration.value
            values[f'decel_lim_{axis}'] = (fit.deceleration or fit.acceleration).value
    values['max_vel_theta'] = min(values['max_vel_theta'], -values.pop('min_vel_theta'))
    limited = Setup(setup.recording, setup.settings, setup.limits.updated(values))
    replay = limited.updated({'model': 'adaptive'}).replay(0.0, FINE_TUNING)
    for _ in replay.deliveries():
        pass
    assert replay.predictor.base_model is not None
    return replay.predictor.base_model.drive


def _measured(estimate: Estimate) -> Measured:
    return Measured(
        estimate.value, math.hypot(estimate.error, MIN_RELATIVE_ERROR * estimate.value)
    )


def _unless_explained(top: Measured | None, expected: float) -> Measured | None:
    """Mark a top speed as not reached if the base's gain alone explains it."""
    return top._replace(reached=False) if top and expected / top.value <= 1.05 else top


def _fitted_or_seen(fitted: Measured, seen: Measured | None) -> Measured | None:
    """Return the fitted limit, unless it never bound or the base was seen to do far more."""
    exceeded = seen and seen.value - 2.0 * seen.error > 1.5 * fitted.value
    return seen if exceeded or fitted.error > MAX_RATE_ERROR * fitted.value else fitted


def _displacement(track: Track) -> tuple[Array, Array]:
    """Return times about SPACING_S apart, and the displacement by the poses in the body frame."""
    (dx, dy, turn), dt = np.diff(track.poses, axis=0).T, np.diff(track.t)
    chord = (dx + 1j * dy) * np.exp(-1j * (track.poses[:-1, 2] + 0.5 * turn))
    arc, whole = chord / np.sinc(turn / (2 * np.pi)), np.diff(track.breaks) == 0
    # Across a break, the base is taken to have moved as on either side of it.
    rates = [
        np.interp(track.t[1:], track.t[1:][whole], (step / dt)[whole]) if whole.any() else 0.0 * dt
        for step in (arc.real, arc.imag, turn)
    ]
    displacement = np.vstack((np.zeros(3), np.cumsum(rates * dt, axis=1).T))
    every = max(1, round(SPACING_S / float(np.median(dt))))
    return track.t[::every], displacement[::every]
