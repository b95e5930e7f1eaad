"""Fits physical parameters as the data comes: moving-horizon estimation by Gauss-Newton.

The newest windows of motion are fitted afresh at each step. An older one is linearised a last
time and joins a Gaussian prior, in which each parameter then drifts as a random walk.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...math.history import Array
from ...math.packing import unpacked
from ..base_model import Estimate

SECANT = 0.5, 0.01  # half-width of a difference: in standard errors, and at least in prior ones
INDEPENDENT = 0.4  # of the residuals; neighbours share most of their misfit
NOISE_FLOOR = 1e-6  # (m/s)^2 or (rad/s)^2; the model is never better than a millimetre a second
USUAL = 20.0  # s over which the usual residual is learned
CHANGED, LATELY = 5.0, 3  # times that, in so many windows in a row, if the base has changed
UNSEEN = 0.99  # share of the first prior's variance that is left if no data bore on it
COLD = 3.0  # s of fitted motion, under which the fit is young
CHANCE = 16.0  # the squared Mahalanobis distance that noise alone may move a fit
REOPENED = 0.1  # share of the first prior's variance that is then added


class Parameter(NamedTuple):
    """A number to fit: its prior mean and standard deviation, range, and drift per root s."""

    name: str
    mean: float
    spread: float
    low: float
    high: float
    drift: float


class Identifier:
    """The posterior of some parameters."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        """Start from the priors."""
        self._names = [parameter.name for parameter in parameters]
        mean, self._spread, self._low, self._high, self.drift = np.array(
            [parameter[1:] for parameter in parameters]
        ).T
        self._first = mean
        self.seconds = 0.0  # of motion that was fitted
        self._noise = np.zeros(3)  # the usual squared residual, by axis; 0 until it is known
        self._mean: Array
        self._prior: tuple[Array, Array]  # mean and covariance, from the windows given up
        self._start(mean, np.diag(self._spread**2))

    def estimate(self, *names: str) -> Estimate:
        """Return a parameter, or the sum of several."""
        places = list(map(self._names.index, names))
        variance = self._covariance[np.ix_(places, places)].sum()
        return Estimate(float(self._mean[places].sum()), float(np.sqrt(max(variance, 0.0))))

    def restart(self, name: str, value: float) -> None:
        """Forget one parameter, and start it from this value."""
        i = self._names.index(name)
        for mean, covariance in (self._mean, self._covariance), self._prior:
            mean[i] = min(max(value, self._low[i]), self._high[i])
            covariance[i], covariance[:, i], covariance[i, i] = 0.0, 0.0, self._spread[i] ** 2
        self._publish()

    def step(
        self, residuals: Callable[[Array], Array], valid: Array, retired: int, elapsed: float
    ) -> None:
        """Take one Gauss-Newton step, and then give up the oldest `retired` windows.

        `residuals` turns candidates (parameter, candidate, 1) into misses in velocity, (candidate,
        residual, window, axis). `valid` is (residual, window). The retired span `elapsed` seconds.
        """
        misses, slopes = self._linearised(residuals)
        squares = (misses**2 * valid[..., None]).sum(axis=0) / valid.sum(axis=0)[:, None]
        usual = np.where(self._noise > 0.0, self._noise, np.median(squares, axis=0) + NOISE_FLOOR)
        # A window that fits badly counts less, as under a Student's t distribution.
        weights = INDEPENDENT * valid[..., None] / (0.5 * (squares + usual) + NOISE_FLOOR)
        if len(squares) >= LATELY and (squares[-LATELY:] > CHANGED * usual).all(axis=0).any():
            self._prior[1][...] += REOPENED * np.diag(self._spread**2)
            self.seconds = min(self.seconds, COLD)  # And so it is fitted more often again.
        # By window: the Jacobian (window, parameter, residual), and so on.
        jacobian = slopes.transpose(2, 0, 1, 3).reshape(len(squares), len(slopes), -1)
        weighted = jacobian * weights.swapaxes(0, 1).reshape(len(squares), 1, -1)
        normals = weighted @ jacobian.swapaxes(1, 2)
        gradients = (weighted @ misses.swapaxes(0, 1).reshape(len(squares), -1, 1))[..., 0]

        mean, (prior_mean, prior_covariance) = self._mean, self._prior
        precision = np.linalg.inv(prior_covariance)
        pull = precision @ (mean - prior_mean)
        normal, gradient = precision + normals.sum(axis=0), pull + gradients.sum(axis=0)
        # A parameter that is pushed against the end of its range is held there.
        held = np.where(gradient > 0.0, mean <= self._low, mean >= self._high)
        change = np.linalg.solve(normal + np.diag(held * 1e12 / self._spread**2), -gradient)
        change *= min(1.0, 1.0 / (np.abs(change / self._spread).max() + 1e-12))
        self._mean = (mean + change).clip(self._low, self._high)
        self._covariance = np.linalg.inv(normal)
        if retired:
            covariance = np.linalg.inv(precision + normals[:retired].sum(axis=0))
            centre = mean - covariance @ (pull + gradients[:retired].sum(axis=0))
            room = np.maximum(self._spread**2 - covariance.diagonal(), 0.0)
            self._prior = centre, covariance + np.diag(np.minimum(self.drift**2 * elapsed, room))
            lately = np.minimum(squares[:retired].mean(axis=0), CHANGED * usual) + NOISE_FLOOR
            self._noise = usual + min(elapsed / USUAL, 0.5) * (lately - usual)
        self._publish()

    def export_learned(self) -> dict[str, Any]:
        """Return the posterior. The covariance's rows are in the order of `names`."""
        return {
            'names': list(self._names),
            'mean': self._mean.tolist(),
            'covariance': self._covariance.tolist(),
            'noise': self._noise.tolist(),
            'seconds': self.seconds,
        }

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take a posterior as the prior. Parameters that it lacks keep theirs."""
        places = list(map(self._names.index, data['names']))
        mean, covariance, size = self._mean.copy(), np.diag(self._spread**2), len(places)
        mean[places] = unpacked(data['mean'], (size,))
        covariance[np.ix_(places, places)] = unpacked(data['covariance'], (size, size))
        # One that no motion had shown is only the other run's setting, and yields to this run's.
        unseen = covariance.diagonal() > UNSEEN * self._spread**2
        mean = np.where(
            unseen & (np.abs(mean - self._mean) > 0.25 * self._spread), self._mean, mean
        )
        if np.linalg.eigvalsh(covariance / np.outer(self._spread, self._spread))[0] <= 0.0:
            raise ValueError('a covariance is not positive definite')
        self._noise = np.abs(unpacked(data['noise'], (3,)))
        self.seconds = abs(float(unpacked(data['seconds'], ())))
        self._start(mean.clip(self._low, self._high), covariance)

    def _start(self, mean: Array, covariance: Array) -> None:
        self._mean, self._covariance = mean.copy(), covariance
        self._prior = mean.copy(), covariance.copy()
        self._publish()

    def _publish(self) -> None:
        """Give the results as plain floats, which a single prediction is quicker with."""
        self.values: list[float] = self._mean.tolist()
        # The James-Stein estimate: drawn back to the first prior, unless it clearly differs.
        moved = self._mean - self._first
        distance = float(moved @ np.linalg.solve(self._covariance, moved))
        share = 1.0 - CHANCE / max(distance, CHANCE)
        self.significant: list[float] = (self._first + share * moved).tolist()
        self.spreads: list[float] = np.sqrt(np.abs(self._covariance.diagonal())).tolist()
        self.errors: list[float] = np.sqrt(self._noise).tolist()  # the usual residual, by axis

    def _linearised(self, residuals: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Return the residuals and their slopes, by differences as wide as the doubt.

        A rate limit that does not bind has no derivative, but a wide difference still finds it.
        """
        mean, size = self._mean, len(self._mean)
        width = np.maximum(
            SECANT[0] * np.sqrt(self._covariance.diagonal()), SECANT[1] * self._spread
        )
        up, down = np.minimum(width, self._high - mean), np.minimum(width, mean - self._low)
        found = residuals(np.vstack((mean, mean + np.diag(up), mean - np.diag(down))).T[..., None])
        return found[0], (found[1 : size + 1] - found[size + 1 :]) / (up + down)[
            :, None, None, None
        ]
