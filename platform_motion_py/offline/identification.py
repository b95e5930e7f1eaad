"""Fits speed limits, acceleration limits and the command delay to a track and its commands."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.signal import Array
from .evaluation import Track

STEP = 0.02  # s between the points of the resampled signals
WINDOW = 60  # steps over which a ramp runs free before it is compared with the odometry
MAX_WINDOWS = 400  # the liveliest; more would add time, not knowledge
SMOOTHING = 0.3  # s; width of the median that speeds are read from
LEAST_MOTION = 0.02  # m/s or rad/s; an axis that stays under this, or its noise, was not used
RATES = np.geomspace(0.03, 100.0, 41)
DELAYS = np.arange(0.0, 1.01, 0.05)
GAINS = np.linspace(0.3, 1.5, 25)
TOLERANCE = 0.02  # a fit this close to the best is as good


class Measured(NamedTuple):
    """A value, and whether the recording pushed against it; if not, the robot may do more."""

    value: float
    reached: bool


@dataclasses.dataclass(slots=True)
class AxisFit:
    """What one axis showed. None is what it never did."""

    lowest: Measured | None = None
    highest: Measured | None = None
    acceleration: Measured | None = None
    deceleration: Measured | None = None
    gain: float = 1.0  # speed reached for each unit commanded


class _Axis:
    """One axis's measured velocity, cut into windows that a ramp can be scored on."""

    def __init__(self, track: Track, index: int, sent: Array, commands: Array) -> None:
        raw, period = track.twists[:, index], float(np.median(np.diff(track.t)))
        self.noise = float(np.median(np.abs(np.diff(raw, 2)))) / 1.65
        self._t, self._sent, self._commands = track.t, sent, np.append(0.0, commands)
        self._smooth = _running_median(raw, max(1, round(SMOOTHING / period / 2)))
        self.fit, self._floor = AxisFit(), max(LEAST_MOTION, 3.0 * self.noise)
        self.fit.highest, lowest = self._top_speed(1.0), self._top_speed(-1.0)
        self.fit.lowest = lowest and Measured(-lowest.value, lowest.reached)
        self.moves = bool(self.fit.highest or self.fit.lowest)
        self.commanded = self.moves and bool(np.any(commands))

        ends = np.interp(track.t + WINDOW * STEP, track.t, track.breaks, right=-1.0)
        starts = np.flatnonzero(ends == track.breaks)[:: max(1, round(0.15 / period))]
        later = np.interp(track.t[starts] + 0.5 * WINDOW * STEP, track.t, self._smooth)
        starts = starts[np.argsort(-np.abs(later - self._smooth[starts]))[:MAX_WINDOWS]]
        self._times = track.t[starts] + STEP * np.arange(WINDOW + 1)[:, None]
        self._velocity = np.interp(self._times, track.t, _running_median(raw, 1))
        self.commanded &= len(starts) > 0

    def _top_speed(self, sign: float) -> Measured | None:
        speeds = sign * self._smooth
        if speeds.max() < self._floor:
            return None
        # The very highest is the plateau plus noise; the middle of those near it is the plateau.
        top = float(np.median(speeds[speeds >= speeds.max() - 2.0 * self.noise]))
        held = self._t[speeds >= 0.97 * top - self.noise]
        asked = sign * self._command_at(held)
        return Measured(top, bool(len(held) > 3 and np.mean(asked > 1.05 * top) > 0.5))

    def _command_at(self, t: Array) -> Array:
        return self._commands[np.searchsorted(self._sent, t, 'right')]

    def loss(self, delay: Array | float, **varied: Array) -> Array:
        """Return the ramp's mean absolute error, for each value of the one varied quantity."""
        fit = self.fit
        acc, decel = (m.value if m else 1.0 for m in (fit.acceleration, fit.deceleration))
        given = {'delay': delay, 'acc': acc, 'decel': decel, 'gain': fit.gain, **varied}
        late, rise, fall, gain = (np.reshape(value, (-1, 1)) for value in given.values())
        low, high = (m.value if m else 0.0 for m in (fit.lowest, fit.highest))
        velocity, total = self._velocity[:1], np.zeros((1, 1))
        for start, measured in zip(self._times, self._velocity[1:], strict=False):
            # Two looks in each step, so that the fit can place a delay within one.
            command = sum(self._command_at(start + STEP * f - late) for f in (0.25, 0.75)) / 2
            change = np.clip(gain * command, low, high) - velocity
            reach = np.where(change * velocity < 0.0, fall, rise) * STEP
            velocity = velocity + np.clip(change, -reach, reach)
            total = total + np.abs(velocity - measured)
        result: Array = total.mean(axis=1) / WINDOW
        return result

    def fit_rates(self, delay: float) -> None:
        """Refit the gain, the acceleration and the deceleration, each given the others."""
        gains = self.loss(delay, gain=np.append(1.0, GAINS))
        self.fit.gain = 1.0 if gains[0] <= 1.1 * gains.min() else float(GAINS[gains[1:].argmin()])
        self.fit.acceleration = self._fit_rate(delay, 'acc')
        self.fit.deceleration = self._fit_rate(delay, 'decel')

    def _fit_rate(self, delay: float, name: str) -> Measured | None:
        losses = self.loss(delay, **{name: RATES})
        good = losses <= losses.min() * (1.0 + TOLERANCE) + 1e-9
        if good[0]:
            return None
        if good[-1]:  # The commands were too gentle to find a limit: this much was needed.
            return Measured(float(RATES[good.argmax()]), False)
        finer = RATES[losses.argmin()] * np.geomspace(0.8, 1.25, 23)
        return Measured(float(finer[self.loss(delay, **{name: finer}).argmin()]), True)

    def read_rates(self) -> None:
        """With no commands to go by, take the highest rates that were seen, as lower bounds."""
        later = np.interp(self._t + SMOOTHING, self._t, self._smooth)
        change, faster = np.abs(later - self._smooth), np.abs(later) > np.abs(self._smooth)
        self.fit.acceleration, self.fit.deceleration = (
            Measured(float(np.percentile(seen, 98)) / SMOOTHING, False) if len(seen) else None
            for seen in (change[which & (change > self._floor)] for which in (faster, ~faster))
        )


def identify(track: Track, sent: Array, commands: Array) -> tuple[list[AxisFit], float | None]:
    """Return the fit of x, y and theta, and the delay. `sent` times the commands (n, 3)."""
    axes = [_Axis(track, index, sent, commands[:, index]) for index in range(3)]
    commanded = [axis for axis in axes if axis.commanded]
    for axis in axes:
        if axis.moves:
            axis.read_rates()
    if not commanded:
        return [axis.fit for axis in axes], None
    delay = 0.0
    # A late ramp and a slow one look much alike, so the two fits take turns until they settle.
    for turn in range(5):
        delays = DELAYS if turn == 0 else np.unique((delay + np.arange(-8, 9) * 0.01).clip(0.0))
        losses = [axis.loss(delays) for axis in commanded]
        delay = float(delays[np.argmin(sum(np.log(loss + 1e-6) for loss in losses))])
        for axis in commanded:
            axis.fit_rates(delay)
    return [axis.fit for axis in axes], delay


def _running_median(values: Array, reach: int) -> Array:
    windows = sliding_window_view(np.pad(values, reach, mode='reflect'), 2 * reach + 1)
    result: Array = np.median(windows, axis=1)
    return result
