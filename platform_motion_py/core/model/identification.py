"""Fits physical parameters as the data comes: moving-horizon estimation by Gauss-Newton.

The newest stretches of motion are fitted afresh at each step. An older one is linearised a last
time and joins a Gaussian prior, in which each parameter then drifts as a random walk.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..math.history import Array
from ..math.packing import unpacked
from .base_model import Estimate

SECANT_SIGMAS, MIN_SECANT_SIGMAS = 0.5, 0.01  # half a difference: of the posterior, and the prior
INDEPENDENT_SHARE = 0.4  # of the residuals, since neighbours share most of their error
NOISE_FLOOR = 1e-6  # (m/s)^2 or (rad/s)^2; the model is never better than a millimetre a second
NOISE_MEMORY_S = 20.0
# The base has changed if so many stretches in a row have so many times the usual squared residual.
# This share of the first prior's variance is then added to the prior's.
CHANGE_STRETCHES, CHANGE_FACTOR, CHANGE_VARIANCE = 3, 5.0, 0.1
YOUNG_S = 3.0  # of fitted motion, under which the fit is renewed often
UNOBSERVED_VARIANCE = 0.99  # the share of the first prior's that is left if no data bore on it
CHANCE_CHI2 = 16.0  # the squared Mahalanobis distance by which noise alone may move a fit


class Parameter(NamedTuple):
    """A number to fit: its prior mean and standard deviation, range, and drift per root s."""

    name: str
    mean: float
    sigma: float
    low: float
    high: float
    drift: float


class Identifier:
    """The posterior of some parameters."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        """Start from the priors."""
        self._names = [parameter.name for parameter in parameters]
        mean, self._sigmas, self._low, self._high, self.drift = np.array(
            [parameter[1:] for parameter in parameters]
        ).T
        self._first = mean
        self.seconds = 0.0  # of motion that was fitted
        self._noise = np.zeros(3)  # the usual squared residual, by axis; 0 until it is known
        self._mean: Array
        self._prior: tuple[Array, Array]  # mean and covariance, from the retired stretches
        self._start(mean, np.diag(self._sigmas**2))

    def estimate(self, name: str) -> Estimate:
        """Return a parameter."""
        i = self._names.index(name)
        return Estimate(self.values[i], self.errors[i])

    def estimate_sum(self, first: str, second: str) -> Estimate:
        """Return the sum of two parameters."""
        i, j = self._names.index(first), self._names.index(second)
        variance = self.errors[i] ** 2 + self.errors[j] ** 2 + 2.0 * self._covariance.item(i, j)
        return Estimate(self.values[i] + self.values[j], math.sqrt(max(variance, 0.0)))

    def restart(self, name: str, value: float) -> None:
        """Forget one parameter, and start it from this value."""
        i = self._names.index(name)
        for mean, covariance in (self._mean, self._covariance), self._prior:
            mean[i] = min(max(value, self._low[i]), self._high[i])
            covariance[i], covariance[:, i], covariance[i, i] = 0.0, 0.0, self._sigmas[i] ** 2
        self._summarise()

    def step(
        self, residuals: Callable[[Array], Array], valid: Array, retired: int, elapsed: float
    ) -> None:
        """Take one Gauss-Newton step, and then retire the oldest `retired` stretches.

        `residuals` turns candidates (parameter, candidate) into errors in velocity: (candidate,
        stretch, part, axis). `valid` is (stretch, part). The retired ones span `elapsed` seconds.
        """
        errors, slopes = self._linearised(residuals)
        squares = (errors**2 * valid[..., None]).sum(axis=1) / valid.sum(axis=1)[:, None]
        median = np.sort(squares, axis=0)[len(squares) // 2]
        usual = np.where(self._noise > 0.0, self._noise, median + NOISE_FLOOR)
        # A stretch that fits badly counts less, as under a Student's t distribution.
        variances = 0.5 * (squares + usual) + NOISE_FLOOR
        weights = INDEPENDENT_SHARE * valid[..., None] / variances[:, None]
        poor = squares[-CHANGE_STRETCHES:] > CHANGE_FACTOR * usual
        if len(poor) == CHANGE_STRETCHES and poor.all(axis=0).any():
            self._prior[1][...] += CHANGE_VARIANCE * np.diag(self._sigmas**2)
            self.seconds = min(self.seconds, YOUNG_S)  # And so it is fitted more often again.
        # By stretch: the Jacobian (stretch, parameter, residual), and so on.
        jacobian = slopes.swapaxes(0, 1).reshape(len(squares), len(slopes), -1)
        weighted = jacobian * weights.reshape(len(squares), 1, -1)
        normals = weighted @ jacobian.swapaxes(1, 2)
        gradients = (weighted @ errors.reshape(len(squares), -1, 1))[..., 0]

        mean, (prior_mean, prior_covariance) = self._mean, self._prior
        precision = np.linalg.inv(prior_covariance)
        pull = precision @ (mean - prior_mean)
        normal, gradient = precision + normals.sum(axis=0), pull + gradients.sum(axis=0)
        # A parameter that is pushed against the end of its range is held there.
        held = np.where(gradient > 0.0, mean <= self._low, mean >= self._high)
        change = np.linalg.solve(normal + np.diag(held * 1e12 / self._sigmas**2), -gradient)
        change *= min(1.0, 1.0 / (np.abs(change / self._sigmas).max() + 1e-12))
        self._mean = (mean + change).clip(self._low, self._high)
        self._covariance = np.linalg.inv(normal)
        if retired:
            covariance = np.linalg.inv(precision + normals[:retired].sum(axis=0))
            centre = mean - covariance @ (pull + gradients[:retired].sum(axis=0))
            room = np.maximum(self._sigmas**2 - covariance.diagonal(), 0.0)
            self._prior = centre, covariance + np.diag(np.minimum(self.drift**2 * elapsed, room))
            lately = np.minimum(squares[:retired].mean(axis=0), CHANGE_FACTOR * usual)
            lately += NOISE_FLOOR
            self._noise = usual + min(elapsed / NOISE_MEMORY_S, 0.5) * (lately - usual)
        self._summarise()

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
        """Use a stored posterior as the prior. Parameters that it lacks keep theirs."""
        names, size = list(data['names']), len(data['names'])
        known = [i for i, name in enumerate(names) if name in self._names]
        places = [self._names.index(names[i]) for i in known]
        mean, covariance = self._mean.copy(), np.diag(self._sigmas**2)
        mean[places] = unpacked(data['mean'], (size,))[known]
        stored = unpacked(data['covariance'], (size, size))
        covariance[np.ix_(places, places)] = stored[np.ix_(known, known)]
        # One that no motion had shown is only the other run's setting, and yields to this run's.
        unobserved = covariance.diagonal() > UNOBSERVED_VARIANCE * self._sigmas**2
        differs = np.abs(mean - self._mean) > 0.25 * self._sigmas
        mean = np.where(unobserved & differs, self._mean, mean)
        if np.linalg.eigvalsh(covariance / np.outer(self._sigmas, self._sigmas))[0] <= 0.0:
            raise ValueError('a covariance is not positive definite')
        self._noise = np.abs(unpacked(data['noise'], (3,)))
        self.seconds = abs(float(unpacked(data['seconds'], ())))
        self._start(mean.clip(self._low, self._high), covariance)

    def _start(self, mean: Array, covariance: Array) -> None:
        self._mean, self._covariance = mean.copy(), covariance
        self._prior = mean.copy(), covariance.copy()
        self._summarise()

    def _summarise(self) -> None:
        """Give the results as plain floats, with which a single prediction is quicker."""
        self.values: list[float] = self._mean.tolist()
        # The James-Stein estimate: drawn back to the first prior, unless it clearly differs.
        moved = self._mean - self._first
        distance = float(moved @ np.linalg.solve(self._covariance, moved))
        share = 1.0 - CHANCE_CHI2 / max(distance, CHANCE_CHI2)
        self.shrunk: list[float] = (self._first + share * moved).tolist()
        self.errors: list[float] = np.sqrt(np.abs(self._covariance.diagonal())).tolist()
        self.residuals: list[float] = np.sqrt(self._noise).tolist()  # the usual residual, by axis

    def _linearised(self, residuals: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Return the residuals and their slopes, by differences as wide as the uncertainty.

        A rate limit that does not bind has no derivative, but a wide difference still finds it.
        """
        mean, size = self._mean, len(self._mean)
        width = np.maximum(SECANT_SIGMAS * np.array(self.errors), MIN_SECANT_SIGMAS * self._sigmas)
        up, down = np.minimum(width, self._high - mean), np.minimum(width, mean - self._low)
        found = residuals(np.vstack((mean, mean + np.diag(up), mean - np.diag(down))).T)
        differences = found[1 : size + 1] - found[size + 1 :]
        return found[0], differences / (up + down).reshape(-1, 1, 1, 1)
