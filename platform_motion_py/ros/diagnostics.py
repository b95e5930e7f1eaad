"""Turns the predictor's status into /diagnostics and a rate-limited log."""

import math
import re
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..core import Predictor, Status
from ..core.diagnostics.catalogue import describe
from .conversions import header
from .inputs import Inputs
from .learned_file import LearnedFile
from .outputs import LOCK
from .overload import SHED, LoadShedder
from .status_values import measurements
from .ticker import Ticker
from .timers import steady_timer

PERIOD_S = 0.5
STARTUP_S = 1.4  # that discovery may take before missing odometry is logged
DISCOVERY_S = 5.0  # that it may take before a missing optional topic is reported
WARNING_HOLD_S = 5.0  # for which a fault stays a warning after it last happened
ERROR_LOG_PERIOD_S = 10.0
RELOG_S = 60.0  # that a warning must be absent before it is logged again


class Diagnostics:
    """Reports twice a second of real time."""

    def __init__(
        self,
        node: Node,
        predictor: Predictor,
        inputs: Inputs,
        ticker: Ticker,
        shedder: LoadShedder,
        learned_file: LearnedFile | None,
        nav2_warning: str | None,
    ) -> None:
        """Start reporting. `nav2_warning` says why Nav2 would not stop if this node died."""
        self._node, self._predictor, self._inputs = node, predictor, inputs
        self._ticker, self._shedder, self._learned_file = ticker, shedder, learned_file
        self._nav2_warning = nav2_warning
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._started = time.monotonic()
        self._counts: dict[str, int] = {}
        self._last_fault: dict[str, float] = {}
        self._last_warning: dict[str, float] = {}
        self._last_error_log = -math.inf
        steady_timer(node, PERIOD_S, self._report)

    @property
    def _uptime(self) -> float:
        return time.monotonic() - self._started

    def _report(self) -> None:
        now = self._node.get_clock().now().nanoseconds
        status = self._predictor.status(now)
        status.counts.update(self._inputs.faults.counts)
        status.advice.update(self._inputs.faults.advice)
        self._ticker.measure(now)
        error, warnings = self._error(status, now), self._warnings(status)
        self._log(error, warnings | self._notices())
        if not self._publisher.get_subscription_count():
            return
        name = self._node.get_fully_qualified_name()
        report = DiagnosticStatus(
            name=f'{name.lstrip("/")}: prediction',
            hardware_id=name,
            level=DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK,
            message='; '.join(warnings.values())
            or ('predicting' if self._ticker.active else 'inactive'),
            values=[KeyValue(key=key, value=value) for key, value in self._values(status).items()],
        )
        if error:
            report.level = DiagnosticStatus.ERROR
            report.message = '; '.join([error, *(w for w in warnings.values() if w not in error)])
        self._publisher.publish(DiagnosticArray(header=header(now, ''), status=[report]))

    def _error(self, status: Status, now: int) -> str | None:
        if status.problem is None:
            return None
        topics = ', '.join(self._inputs.required_topics)
        error = describe('not predicting', problem=status.problem, topics=topics)
        return error if now else f'{error}; {describe("clock silent")}'

    def _warnings(self, status: Status) -> dict[str, str]:
        """Return what is wrong at present, by a key that stays the same as the figures move."""
        now, warnings = time.monotonic(), {}
        for reason, advice in status.advice.items():
            if status.counts[reason] != self._counts.get(reason):
                self._last_fault[reason] = now
            if now - self._last_fault[reason] < WARNING_HOLD_S:
                warnings[reason] = advice
        self._counts = status.counts
        parts = {'rate': self._ticker, 'file': self._learned_file, **self._inputs.subscriptions}
        warnings |= {key: part.warning for key, part in parts.items() if part and part.warning}
        warnings |= self._ticker.transforms.warnings
        for name in self._silent_inputs(status):
            topic = self._inputs.subscriptions[name].topic
            warnings.setdefault(name, describe('input silent', name, topic=topic))
        if self._ignores_clock(status):
            warnings['clock'] = describe('clock ignored')
        settings = self._ticker.settings
        if settings.publish_tf or settings.publish_base_tf:  # Nav2 then drives on our transform.
            warnings |= self._missing_stop()
        if status.disagreement:
            warnings[re.sub(r'[-.\d]', '', status.disagreement)] = status.disagreement
        for name in sorted(status.contradicted):
            warnings[name] = describe('limit exceeded', limit=name, value=status.exceeded[name])
        return warnings

    def _silent_inputs(self, status: Status) -> list[str]:
        # A localiser may be silent at rest. The predictor knows when that is suspect.
        imu, subscriptions = status.streams.get('imu'), self._inputs.subscriptions
        silent = {'pose': 'pose' not in status.streams, 'imu': not (imu and imu.rate)}
        return [
            name
            for name, subscription in subscriptions.items()
            if silent.get(name)
            and subscription.topic not in self._inputs.required_topics
            and self._uptime > DISCOVERY_S
        ]

    def _ignores_clock(self, status: Status) -> bool:
        """Return whether there is a /clock, unless the inputs show that it is not theirs."""
        return bool(
            (status.problem or status.clock_offsets)
            and not self._node.get_clock().ros_time_is_active
            and self._node.count_publishers('/clock')
        )

    def _missing_stop(self) -> dict[str, str]:
        has_lock = self._ticker.outputs.has_subscriber(LOCK)  # twist_mux stops the robot too.
        if self._nav2_warning and self._uptime > STARTUP_S and not has_lock:
            return {'nav2': self._nav2_warning}
        return {}

    def _notices(self) -> dict[str, str]:
        """Return what may well be intended, and so goes only to the log."""
        notices, commands = self._missing_stop(), self._inputs.subscriptions['command']
        if DISCOVERY_S < self._uptime < 2.0 * DISCOVERY_S and commands.is_remapped_to_nothing:
            notices['commands'] = describe('no commands', topic=commands.topic)
        if level := self._shedder.level:
            notices[f'shedding {level}'] = describe('shedding', work=SHED[level])
        return notices

    def _log(self, error: str | None, warnings: dict[str, str]) -> None:
        now, logger = time.monotonic(), self._node.get_logger()
        if error and self._uptime > STARTUP_S and now - self._last_error_log > ERROR_LOG_PERIOD_S:
            self._last_error_log = now
            logger.warning(error)
        for key, warning in warnings.items():
            if now - self._last_warning.get(key, -math.inf) > RELOG_S:
                logger.warning(warning)
            self._last_warning[key] = now

    def _values(self, status: Status) -> dict[str, str]:
        values = {
            'output rate (Hz)': f'{self._ticker.rate:.1f}',
            'learning': 'yes' if status.learning else 'no',
        }
        if self._shedder.level:
            values['shedding'] = SHED[self._shedder.level]
        # Whichever input feeds the predictions goes by the odometry's name as well.
        streams = {**status.streams, 'odometry': (status.age, status.rate)}
        for name in dict.fromkeys(('odometry', *self._inputs.subscriptions)):
            age, rate = streams.get(name, (None, 0.0))
            values[f'{name} age (s)'] = 'none' if age is None else f'{age:.3f}'
            values[f'{name} rate (Hz)'] = f'{rate:.1f}'
        return values | measurements(status)
