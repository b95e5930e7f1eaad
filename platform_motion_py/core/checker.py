"""Runs the checks as the tracks grow. They calibrate and report; the pipeline does any reset."""

from typing import NamedTuple

from .adapters.message import is_base
from .checks.commands import CommandTracking, GainCheck, Response, TimeoutCheck
from .checks.lag import LAGS
from .checks.windows import Window
from .config.settings import Settings
from .diagnostics.catalogue import Finding
from .diagnostics.faults import Faults
from .lane import Lane
from .model.inputs import PredictionInputs
from .model.physical_models import AXES
from .state import LearnedState
from .streams.commands import Commands
from .streams.imu import Imu
from .streams.track import AS_REPORTED, Track

USUAL_LAG_S = 0.1  # with which a base follows its commands, after the dead time
ALIGNMENT_BATCH_S = 2.0


class Outdated(NamedTuple):
    """What a check has shown to be learned from wrong premises."""

    settings: list[str]  # whose values were wrong
    twist_misread: bool  # whether the twist was believed until now, and is faulty


class Checker:
    """Holds the checks whose state has a time. The others are part of the learned state."""

    def __init__(self, faults: Faults, commands: Commands, imu: Imu) -> None:
        """Start by believing every input."""
        self.tracking = CommandTracking()
        self.timeout = TimeoutCheck()
        self.unaligned: list[Window] = []  # of the poses, until the other sensors have passed them
        self._faults, self._commands, self._imu = faults, commands, imu
        self._gains = GainCheck()
        self._suspect = [False] * 3  # by axis, as of the odometry's last window

    def next_window(self, lane: Lane, learned: LearnedState) -> Window | None:
        """Return a track's next window, once it is complete, after the checks for any track."""
        delay = learned.odometry.model.physical.dead_time + USUAL_LAG_S
        window = lane.windows.next(lane.track.history, self._imu, self._commands, delay)
        if window and window.continuous:
            lane.state.gyro.observe(window)
            lane.state.slope.observe(window)
        return window

    def check_odometry(
        self, window: Window, track: Track, learned: LearnedState, settings: Settings
    ) -> Outdated:
        """Check a continuous window, and return what has to be learned afresh."""
        learned.measured.observe(window, learned.odometry.model)
        believed = learned.rates.calibration is AS_REPORTED
        learned.rates.observe(window, track.gate, settings)
        learned.course.observe(window, track.gate.position.jumps.scale)
        # Commands are not checked on an axis on which the odometry is flagged as faulty.
        gains, overrides = learned.rates.calibration
        suspect = [
            gain != 1.0 or overridden for gain, overridden in zip(gains, overrides, strict=True)
        ]
        suspect[2] |= bool(learned.odometry.gyro.outvoted(track.timing.stream))
        if course_finding(track, learned, settings):
            suspect = [True] * 3
        if sum(suspect) > sum(self._suspect):
            self.tracking = CommandTracking()
            self._faults.withdraw('command not obeyed')
        self._suspect = suspect
        outdated = []
        if not settings.wheelbase and learned.steering.observe(window):
            outdated.append('wheelbase')
        if settings.model == 'adaptive' and not any(suspect):
            for axis, gain in self._gains.observe(window).items():
                if learned.odometry.model.physical.start_gain(axis, gain):
                    outdated.append(f'acc_lim_{AXES[axis]}')
        return Outdated(outdated, twist_misread=believed and bool(learned.rates.finding))

    def check_alignment(self, window: Window, wheels: Track, learned: LearnedState) -> None:
        """Fit the poses' windows in batches, once the other sensors cover all the lags."""
        windows, end = self.unaligned, window.end.t
        windows.append(window)
        if end - windows[0].start.t > ALIGNMENT_BATCH_S - LAGS[0]:
            covered = min([end, *wheels.history.times[-1:]]) + LAGS[0]
            covered = max(covered, end - 2.0 * ALIGNMENT_BATCH_S)
            self.unaligned = [each for each in windows if each.end.t > covered]
            ready = [each for each in windows if each.end.t <= covered]
            learned.alignment.observe(ready, wheels.history, self._imu)

    def check_commands(self, lane: Lane, inputs: PredictionInputs, settings: Settings) -> bool:
        """Check the odometry's newest sample. Return whether the commands' timeout was wrong."""
        sample, commands = inputs.anchor, self._commands
        if settings.model == 'adaptive':
            response = lane.state.model.physical.response(inputs)
        else:
            rates = [*map(min, inputs.rates)]
            response = Response(settings.command_delay, (1.0,) * 3, (0.0,) * 3, rates)
        if any(self._suspect):
            pairs = zip(response.rates, self._suspect, strict=True)
            response = response._replace(rates=[0.0 if skip else rate for rate, skip in pairs])
        if self.tracking.observe(sample, commands, response, inputs.envelope.noises):
            self._faults.note('command not obeyed')
        t, resumed = sample.t - response.dead_time, lane.track.timing.resumed
        if self._suspect[0]:
            return False
        if not self.timeout.observe(t, sample.twist, commands, settings.command_timeout, resumed):
            return False
        if self.timeout.timeout is None:
            self._faults.withdraw('command held past its timeout')
        else:
            self._faults.note('command held past its timeout', timeout=self.timeout.timeout)
        return True

    def check_frames(self, pose: str, odometry: str) -> None:
        """Warn if the localiser and the odometry are of different child frames."""
        pose, odometry = pose.lstrip('/'), odometry.lstrip('/')
        if pose and odometry and pose != odometry and not (is_base(pose) and is_base(odometry)):
            values = {
                'one': pose,
                'other': odometry,
                'settings': 'pose_mounting, or on /tf_static',
            }
            self._faults.note('doubted: frames differ', 'pose', **values)


def course_finding(track: Track, learned: LearnedState, settings: Settings) -> Finding | None:
    """Return what the odometry's course shows to be wrong with its yaw."""
    if track.newest is None:
        return None
    stream, reading = track.timing.stream, track.newest.reading
    return learned.course.finding(stream, reading, learned.rates, settings)
