"""Turns the predictor's status into /diagnostics and a sparing log."""

import math
import re
import time
from collections.abc import Mapping
from typing import Protocol

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..core import Accuracy, Predictor, Status
from ..core.model.base_model import UNITS
from .conversions import header
from .inputs import Inputs
from .ticker import Ticker
from .timers import steady_timer

PERIOD = 0.5  # s
STARTUP = 1.4  # s that discovery may take before silence is worth a log line
LINGER = 5.0  # s for which a fault stays a warning after it last happened
REPEAT = 10.0  # s between log lines while nothing is published
RELAPSE = 60.0  # s that a warning must be absent before it is logged again


class Watched(Protocol):
    """A part of the node that may have something to warn of."""

    @property
    def warning(self) -> str | None:
        """What is wrong at present, and what to do."""


class Diagnostics:
    """Reports twice a second of real time."""

    def __init__(
        self,
        node: Node,
        predictor: Predictor,
        inputs: Inputs,
        ticker: Ticker,
        watched: Mapping[str, Watched],
    ) -> None:
        """Start reporting."""
        self._ticker = ticker
        self._watched = {**watched, **inputs.subscriptions}
        self._node = node
        self._predictor = predictor
        self._inputs = inputs
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._started = time.monotonic()
        self._counts: dict[str, int] = {}
        self._happened: dict[str, float] = {}
        self._warned: dict[str, float] = {}
        self._problem_logged = -math.inf
        self._commands_checked = False
        steady_timer(node, PERIOD, self._report)

    def _report(self) -> None:
        now = self._node.get_clock().now().nanoseconds
        status = self._predictor.status(now)
        status.counts.update(self._inputs.faults.counts)
        status.advice.update(self._inputs.faults.advice)
        self._ticker.measure(now)
        problem, warnings = self._problem(status, now), self._warnings(status)
        self._log(problem, warnings)
        if not self._publisher.get_subscription_count():
            return
        report = DiagnosticStatus(
            name=f'{self._node.get_fully_qualified_name().lstrip("/")}: prediction',
            hardware_id=self._node.get_fully_qualified_name(),
            level=DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK,
            message='; '.join(warnings.values())
            or ('predicting' if self._ticker.active else 'inactive'),
            values=[KeyValue(key=key, value=value) for key, value in self._values(status).items()],
        )
        if problem:
            report.level = DiagnosticStatus.ERROR
            report.message = '; '.join(
                [problem, *(w for w in warnings.values() if w not in problem)]
            )
        self._publisher.publish(DiagnosticArray(header=header(now, ''), status=[report]))

    def _problem(self, status: Status, now: int) -> str | None:
        if status.problem is None:
            return None
        remedy = f'check that {self._inputs.needed[0]} is published, or remap it'
        if len(self._inputs.needed) > 1:
            remedy = f'check that {", ".join(self._inputs.needed)} are published, or remap them'
        if now == 0:
            remedy = f'use_sim_time is set, but /clock is silent; {remedy}'
        return f'not predicting: {status.problem}; {remedy}'

    def _warnings(self, status: Status) -> dict[str, str]:
        """Return what is wrong at present, by a key that stays the same as the figures move."""
        now, warnings = time.monotonic(), {}
        for reason, advice in status.advice.items():
            if status.counts[reason] != self._counts.get(reason):
                self._happened[reason] = now
            if now - self._happened[reason] < LINGER:
                warnings[reason] = advice
        self._counts = status.counts
        warnings |= {key: part.warning for key, part in self._watched.items() if part.warning}
        warnings |= self._ticker.transforms.warnings
        for name in ('pose', 'imu') if now - self._started > LINGER else ():
            subscription, stream = self._inputs.subscriptions.get(name), status.streams.get(name)
            # A localiser may be silent at rest. The predictor knows when that is suspect.
            silent = stream is None or (name == 'imu' and not stream.rate)
            if subscription and silent and subscription.topic not in self._inputs.needed:
                remedy = f'check that {subscription.topic} is published, or remap it'
                warnings.setdefault(name, f'no usable {name} is arriving: {remedy}')
        if status.disagreement:
            warnings[re.sub(r'[-.\d]', '', status.disagreement)] = status.disagreement
        for name in sorted(status.contradicted):
            warnings[name] = (
                f'measured {status.exceeded[name]:.3g} beyond {name}, and using that: '
                'raise the limit'
            )
        return warnings

    def _log(self, problem: str | None, warnings: dict[str, str]) -> None:
        now, logger = time.monotonic(), self._node.get_logger()
        if problem and now - self._started > STARTUP and now - self._problem_logged > REPEAT:
            self._problem_logged = now
            logger.warning(problem)
        if not self._commands_checked and now - self._started > LINGER:
            # Only in the log, since a controller may well start later.
            self._commands_checked, commands = True, self._inputs.subscriptions['command']
            if commands.is_astray:
                logger.warning(f'nobody publishes {commands.topic} so far: check its name')
        for key, warning in warnings.items():
            if now - self._warned.get(key, -math.inf) > RELAPSE:
                logger.warning(warning)
            self._warned[key] = now

    def _values(self, status: Status) -> dict[str, str]:
        values = {
            'output rate (Hz)': f'{self._ticker.rate:.1f}',
            'learning': 'yes' if status.learning else 'no',
        }
        for name in dict.fromkeys(('odometry', *self._inputs.subscriptions)):
            # Whatever feeds the predictions goes by the odometry's name as well.
            age, rate = (
                (status.age, status.rate)
                if name == 'odometry'
                else status.streams.get(name, (None, 0.0))
            )
            values[f'{name} age (s)'] = 'none' if age is None else f'{age:.3f}'
            values[f'{name} rate (Hz)'] = f'{rate:.1f}'
        return values | _findings(status)


def _errors(accuracy: Accuracy, prefix: str) -> dict[str, str]:
    predicted, _, unpredicted = accuracy
    return {
        f'{prefix}position error (m)': f'{predicted.position:.5f}',
        f'{prefix}position error without prediction (m)': f'{unpredicted.position:.5f}',
        f'{prefix}yaw error (rad)': f'{predicted.yaw:.5f}',
        f'{prefix}yaw error without prediction (rad)': f'{unpredicted.yaw:.5f}',
    }


def _findings(status: Status) -> dict[str, str]:
    values = {
        'dropped': str(sum(n for reason, n in status.counts.items() if 'dropped' in reason)),
        **{reason: str(count) for reason, count in sorted(status.counts.items())},
    }
    for name, value in status.exceeded.items():
        values[f'measured beyond {name}'] = f'{value:.3g}'
    if status.accuracy:
        values |= _errors(status.accuracy, '')
        predicted, arc, _ = status.accuracy
        if predicted.position > 1e-6:
            values['gain over the arc'] = f'{arc.position / predicted.position:.2f}'
    if status.map_accuracy:
        values |= _errors(status.map_accuracy, 'map ')
    if status.command_delay is not None:
        values['command delay found (s)'] = f'{status.command_delay:.3f}'
        values['command lag found (s)'] = f'{status.command_lag:.3f}'
        values['lookahead advised (s)'] = f'{status.advised_lookahead:.2f}'
    for name, ahead in status.clock_offsets.items():
        values[f'{name} clock ahead (s)'] = f'{ahead:.4f}'
    if status.pose_lag is not None:
        values['pose lag found (s)'] = f'{status.pose_lag:.3f}'
    for name, (value, error) in status.base_model.items() if status.base_model else ():
        unit = UNITS[name.rpartition('.')[2]].format('rad' if name.startswith('theta') else 'm')
        values[f'base {name}' + f' ({unit})' * bool(unit)] = f'{value:.4g} +- {error:.2g}'
    if status.origin:
        values['origin latitude (deg)'] = f'{math.degrees(status.origin.latitude):.8f}'
        values['origin longitude (deg)'] = f'{math.degrees(status.origin.longitude):.8f}'
        values['origin altitude (m)'] = f'{status.origin.altitude:.3f}'
    return values
