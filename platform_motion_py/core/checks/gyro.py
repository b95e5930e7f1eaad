"""Calibrates a gyro against a track's yaw: its vertical axis, its scale and its bias."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..diagnostics.catalogue import Finding
from ..math.history import Array
from ..math.hysteresis import Hysteresis
from ..math.least_squares import LeastSquares
from ..math.packing import unpacked
from ..streams.imu import MAX_RATE_CHANGE_RAD_S, Gyro, Imu
from .rates import MAX_RESIDUAL, Comparison
from .windows import MIN_DISPLACEMENT, Window

MEMORY_S = 120.0  # of turning
FAULTY_KEEP = 0.7  # the share of the evidence that outlives a window while the gyro disagrees
GRAVITY_WEIGHT = 1.0  # (rad/s)^2 of turning that the direction of gravity counts as
# The share of the yaw rate's variance that the gyro must explain to be used, and to stay in use.
MIN_EXPLAINED, MIN_EXPLAINED_IN_USE = 0.55, 0.35
MAX_SCALE = 4.0  # beyond this factor either way, the scale is worth a warning
MIN_ALIGNMENT = 0.7  # the cosine between a stored axis and gravity, unless the IMU was remounted


class GyroCheck:
    """Fits the yaw rate by the poses to the IMU's three rates."""

    def __init__(self) -> None:
        """Start with no calibration."""
        self._outvoted = Hysteresis(2, 3)
        self._yaw_ratio = 0.0  # of the track's turn to the gyro's, when it was last outvoted
        self._axis: Array
        self._bias: float
        self._stored: bool
        self._usable: bool
        self._restart()

    def gyro(self, imu: Imu) -> Gyro | None:
        """Return the IMU as a yaw rate, if it is calibrated and agrees with the poses."""
        usable = self._usable and not self._comparison.faulty and imu.history.items
        return Gyro(imu, self._calibration) if usable else None

    def observe_gravity(self, up: Array) -> None:
        """Take the direction of gravity, which shows the vertical before the first turn does."""
        if self._stored and self._axis @ up < MIN_ALIGNMENT * np.linalg.norm(self._axis):
            self._restart()
        if self._blank:
            self._fit.add(math.sqrt(GRAVITY_WEIGHT) * np.array([[*up, 1.0, 0.0]]))
            self._solve()

    def observe(self, window: Window) -> None:
        """Update the calibration with a continuous window."""
        if window.rates is None:
            return
        dt, turn = window.duration, window.moved.omega
        self._vote(window, float(np.linalg.norm(window.rates)) * dt)
        if self._usable:
            sensed = (float(window.rates @ self._axis) - self._bias) * dt
            # An offset in time shows as a residual at each change of the rate.
            slack = 2.0 * abs(window.end.twist.omega - window.start.twist.omega) * dt
            residual = self._comparison.observe(sensed, turn, MIN_DISPLACEMENT.omega, slack)
            error = abs(sensed - turn)
            if self._stored and error > MIN_DISPLACEMENT.omega + MAX_RESIDUAL * abs(turn):
                self._restart()
            elif not self._comparison.faulty and error > MAX_RATE_CHANGE_RAD_S * dt + abs(turn):
                return  # One such burst would spoil the fit for minutes.
            elif residual:  # A turn has confirmed it.
                self._stored = False
        if self._comparison.faulty:
            keep = FAULTY_KEEP
        elif abs(turn) > 0.1 * MIN_DISPLACEMENT.omega:
            keep = math.exp(-min(dt, 1.0) / MEMORY_S)
        else:
            keep = 1.0  # Rest says nothing about the mounting, so it does not age what is known.
        self._fit.add([[*window.rates, turn / dt, 1.0]], keep)
        self._solve()

    @property
    def finding(self) -> Finding | None:
        """What is wrong with the gyro, if it disagrees with the poses."""
        if self._comparison.faulty or (not self._usable and self._fit.moments[3, 3] > 2.0):
            return Finding('gyro unrelated')
        if self._usable and not 1.0 / MAX_SCALE < (gain := math.hypot(*self._axis)) < MAX_SCALE:
            return Finding('gyro scaled', values={'ratio': 1.0 / gain})
        return None

    def outvoted(self, stream: str) -> Finding | None:
        """Return a finding while the gyro and the commands agree against the track's yaw."""
        active = self._outvoted.active
        return Finding('yaw outvoted', stream, {'ratio': self._yaw_ratio}) if active else None

    def export_learned(self) -> dict[str, Any]:
        """Return the sums of products of the three rates, the yaw rate and 1."""
        return {'moments': self._fit.moments.tolist()}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave. It holds until the first evidence against it."""
        self._fit.moments = unpacked(data['moments'], (5, 5))
        self._solve()
        self._stored = self._usable

    def _restart(self) -> None:
        self._fit = LeastSquares(3, 2)  # rows of the three rates, the yaw rate and 1
        self._comparison = Comparison()
        self._stored = False  # whether it was imported, and is yet to be confirmed
        self._usable = False
        self._solve()

    def _vote(self, window: Window, sensed: float) -> None:
        """Where the gyro's turn agrees with the commanded one, test the track's against it."""
        asked = abs(window.commanded.omega) if window.commanded else 0.0
        if asked > MIN_DISPLACEMENT.omega and 0.5 * sensed < asked < 2.0 * sensed:
            ratio = abs(window.moved.omega) / sensed
            outvoted = not 1.0 / 3.0 < ratio < 3.0
            self._outvoted.update(outvoted)
            if outvoted:
                self._yaw_ratio = ratio

    def _solve(self) -> None:
        """Take the axis that covaries with the yaw rate, and scale it to the same variance.

        Unlike ordinary least squares, that gives no weight to an axis that holds only noise.
        """
        moments = self._fit.moments
        # One extra window with no bias lets a steady turn show the scale.
        sums, count = moments[4, :4], moments[4, 4] + 1.0
        covariance = moments[:4, :4] - np.outer(sums, sums) / count
        shared, turns = covariance[3, :3], covariance[3, 3]
        size = float(np.linalg.norm(shared))
        required = MIN_EXPLAINED_IN_USE if self._usable else MIN_EXPLAINED
        self._axis = np.zeros(3)
        self._bias = 0.0
        self._usable = False
        self._blank = not moments.any()
        if size > 0.0 and turns > 1e-3 and (count > 3.0 or turns > 0.5 * GRAVITY_WEIGHT):
            direction = shared / size
            sensed = direction @ covariance[:3, :3] @ direction
            self._usable = bool(size**2 > required * sensed * turns)
            self._axis = direction * math.sqrt(turns / max(sensed, 1e-12))
            self._bias = float(sums[:3] @ self._axis - sums[3]) / count
        self._calibration = np.eye(4, 7, 2)  # The accelerations pass through.
        self._calibration[0, :3] = self._axis
        self._calibration[0, 6] = -self._bias
