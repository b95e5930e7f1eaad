"""The predictor that the node and the offline commands share. Time is integer nanoseconds."""

import math
from collections.abc import Collection, Sequence

from . import kinematic
from .adaptive import AdaptiveModel
from .commands import MAX_COMMAND, CommandHistory
from .consistency import Consistency
from .envelope import Envelope
from .faults import MAX_SKEW, BadInput, Faults, check_age
from .geometry import Pose, Twist, advance
from .ins import InsJoin
from .ledger import Ledger
from .limits import Limits
from .message import PlatformMotionMessage, stamp_of
from .planar import Projector
from .results import Measurement, Prediction, Status
from .screening import Sample, Screen
from .settings import Settings

PATH_SEGMENTS = 20
MAX_COMMAND_AGE = 60.0  # s
_LEAP = 3600 * 10**9  # ns; after the clock leaps this far ahead, no history is of any use


class Predictor:
    """Predicts pose and twist from motion messages, commands and limits.

    Every method takes the current time, `now`, so the class has no clock. Bad input never
    raises: it is dropped, and `status` counts it. The class is not thread-safe.
    """

    _ins: InsJoin | None
    _last_stamp: float

    def __init__(self, settings: Settings | None = None, limits: Limits | None = None) -> None:
        """Raise ParameterError if the limits are invalid."""
        self._settings = settings or Settings()
        self._limits = (limits or Limits()).updated({})
        self.reset()

    def reset(self) -> None:
        """Forget all that was heard and learned."""
        self._faults = Faults()
        self._projector = Projector(self._faults)
        self._adaptive = AdaptiveModel()
        self._ledger = Ledger()
        self._consistency = Consistency()
        self._envelope = Envelope(self._limits)
        self._now: int | None = None
        self._clear_histories(0)

    def set_settings(self, settings: Settings) -> None:
        """Use these settings from now on."""
        before, self._settings = self._settings, settings
        if settings.command_timeout != before.command_timeout:
            self._commands.set_timeout(settings.command_timeout)
        if settings.lookahead < before.lookahead:
            self._last_stamp = -math.inf
        if settings.lookahead != before.lookahead or settings.model != before.model:
            self._ledger.void()
        if settings.model == 'adaptive' != before.model and self._sample:
            self._adaptive.observe(None, self._sample, self._commands, settings.command_delay)

    def set_limits(self, limits: Limits, *, forget: Collection[str] = ()) -> None:
        """Use these limits from now on, or raise ParameterError.

        The measured envelope is forgotten for each limit that changed, or is named in `forget`.
        """
        self._limits = limits.updated({})
        self._envelope.set_limits(self._limits, forget)
        self._commands.set_limits(self._envelope.limits)

    def add_motion(self, message: PlatformMotionMessage, now: int) -> bool:
        """Take a message that holds the whole motion, and tell whether it was used."""
        self._keep_time(now)
        try:
            self._accept(message, now)
        except BadInput as fault:
            self._faults.note(fault.reason, fault.advice)
            self._refusal = fault.advice or fault.reason
            return False
        self._refusal = ''
        return True

    def add_ins_part(self, part: PlatformMotionMessage, now: int) -> None:
        """Take a message that holds only a fix, an orientation with rates, or a velocity."""
        self._keep_time(now)
        self._ins = self._ins or InsJoin(self._faults)
        self._refusal = self._ins.add(part, now, self._settings)

    def add_command(self, command: Twist, now: int, stamp: int = 0) -> bool:
        """Take a command, and tell whether it was used. Its time is `stamp`, or else `now`."""
        self._keep_time(now)
        try:
            if not all(-MAX_COMMAND <= value <= MAX_COMMAND for value in command):
                raise BadInput(
                    'command dropped: not finite or absurdly large',
                    f'a command holds {tuple(command)}: check its publisher',
                )
            if stamp:
                check_age('command', (now - stamp) * 1e-9, MAX_COMMAND_AGE)
        except BadInput as fault:
            self._faults.note(fault.reason, fault.advice)
            return False
        self._commands.add(self._seconds(stamp or now), Twist(*command))
        return True

    def prepare(self, due: int) -> None:
        """Use spare time to learn, and to do most of the work of `predict(due)`. Optional."""
        sample, settings = self._sample, self._settings
        if sample is None or self._now is None or settings.model != 'adaptive':
            return
        self._adaptive.learn()
        horizon = self._seconds(due) + settings.lookahead - sample.t
        # The work would be wasted if newer odometry came first.
        if horizon > 0.0 and (due - self._now) * 1e-9 < min(self._interval, settings.odom_timeout):
            self._adaptive.prepare(sample, horizon, self._commands, settings.command_delay)

    def predict(self, now: int) -> Prediction | None:
        """Predict for `now` plus the look-ahead, and keep the result to check it later.

        Returns None if there is nothing sound to predict from, or if time has not moved on.
        """
        sample = self._current(now)
        stamp = now + round(self._settings.lookahead * 1e9)
        if sample is None or stamp <= self._last_stamp:
            return None
        self._last_stamp = stamp
        t = self._seconds(stamp)
        (pose,), twist = self._trace(sample, [t - sample.t])
        self._ledger.book(t, pose, twist, sample)
        covariance = self._ledger.uncertainty.covariance(t - sample.t, pose.theta)
        height, attitude = sample.reading.height, sample.reading.attitude
        return Prediction(stamp, pose, twist, covariance, self._message, height, attitude)

    def path(self, now: int) -> list[tuple[int, Pose]]:
        """Return (stamp, pose) from `now` to the path horizon; nothing if `predict` would not."""
        sample = self._current(now)
        if sample is None:
            return []
        spacing = self._settings.path_horizon * 1e9 / PATH_SEGMENTS
        stamps = sorted({now + round(i * spacing) for i in range(PATH_SEGMENTS + 1)})
        poses, _ = self._trace(sample, [self._seconds(stamp) - sample.t for stamp in stamps])
        return list(zip(stamps, poses, strict=True))

    def status(self, now: int) -> Status:
        """Report on the input, the faults in it, and how well prediction is going."""
        usable, sample = self._current(now), self._sample
        age = self._seconds(now) - sample.t if sample else None
        from_heading = sample is not None and sample.reading.from_heading
        return Status(
            problem=None if usable else self._problem(now, age),
            age=age,
            rate=1.0 / self._interval if usable and self._interval else 0.0,
            counts=dict(self._faults.counts),
            advice=dict(self._faults.advice),
            disagreement=self._consistency.advice(self._settings, from_heading=from_heading),
            exceeded=dict(self._envelope.exceeded),
            accuracy=self._ledger.accuracy,
            command_delay=self._adaptive.found_delay,
            origin=self._projector.origin,
        )

    @property
    def odometry(self) -> Measurement | None:
        """The newest good odometry."""
        sample = self._sample
        return sample and Measurement(self._stamp, sample.pose, sample.twist, self._continuous)

    def _clear_histories(self, epoch: int) -> None:
        # Inside, time is seconds since this epoch: small floats, which keep their nanoseconds.
        self._epoch = epoch
        self._commands = CommandHistory(self._settings.command_timeout, self._envelope.limits)
        self._screen = Screen(self._faults)
        self._projector.forget_heading()
        self._ins = None
        self._sample: Sample | None = None
        self._message = PlatformMotionMessage()
        self._stamp = 0
        self._continuous = False
        self._interval = 0.0
        self._refusal = ''
        self._last_stamp = -math.inf

    def _seconds(self, stamp: int) -> float:
        return (stamp - self._epoch) * 1e-9

    def _keep_time(self, now: int) -> None:
        before, self._now = self._now, now
        if before is None or not -MAX_SKEW * 1e9 <= now - before <= _LEAP:
            if self._sample:
                self._faults.note('clock jump followed')
            self._clear_histories(now)
        elif now < before:
            self._last_stamp = -math.inf

    def _accept(self, message: PlatformMotionMessage, now: int) -> None:
        settings, before = self._settings, self._sample
        stamp = stamp_of(message)
        if not stamp:
            stamp = now
            self._faults.note(
                'odometry mended: no stamp',
                'odometry has a zero stamp, so its arrival time is used and its latency cannot '
                'be made up: stamp it at the source',
            )
        check_age('odometry', (now - stamp) * 1e-9, settings.odom_timeout)
        if before and _source(message) != _source(self._message):
            if (now - self._stamp) * 1e-9 <= settings.odom_timeout:
                raise BadInput(
                    'odometry dropped: second source',
                    f'two sources share the input: keeping to {_source(self._message)} and '
                    f'ignoring {_source(message)}; give each a topic of its own',
                )
            before = None
        t = self._seconds(stamp)
        screen = self._screen
        if before is None or t - before.t > max(settings.odom_timeout, 2.0):
            before, screen = None, Screen(self._faults)
            self._projector.forget_heading()
        sample = screen.accept(t, self._projector.project(message, t, settings))
        self._screen, self._sample, self._message, self._stamp = screen, sample, message, stamp
        self._learn(before, sample)

    def _learn(self, before: Sample | None, sample: Sample) -> None:
        if before:
            dt = sample.t - before.t
            is_gap = dt > max(0.3, 3.0 * self._interval) and self._interval > 0.0
            self._interval += (dt - self._interval) * (0.05 if self._interval else 1.0)
            if is_gap or sample.travel is None:
                before = None
        self._continuous = before is not None
        if before:
            self._ledger.settle(before, sample)
            self._consistency.observe(before, sample, self._settings.twist_frame)
        else:
            self._ledger.void()
            self._consistency.restart()
        if self._settings.model == 'adaptive':
            self._commands.expire(sample.t - MAX_SKEW)
            self._adaptive.observe(before, sample, self._commands, self._settings.command_delay)
        self._envelope.observe(sample.t, sample.twist, continuous=self._continuous)
        self._commands.set_limits(self._envelope.limits)

    def _current(self, now: int) -> Sample | None:
        """Bring everything up to `now`, and return the sample to predict from, if any."""
        self._keep_time(now)
        timeout = self._settings.odom_timeout
        self._commands.expire(self._seconds(now))
        if self._ins:
            for message in self._ins.drain(now, self._settings):
                self.add_motion(message, now)
            if self._ins.missing(now, timeout):
                return None
        return self._sample if (now - self._stamp) * 1e-9 <= timeout + 1e-9 else None

    def _trace(self, sample: Sample, horizons: Sequence[float]) -> tuple[list[Pose], Twist]:
        """Return the pose at each of the rising horizons, and the twist at the last."""
        model, delay = self._settings.model, self._settings.command_delay
        ahead = [h for h in horizons if h > 0.0] if model != 'constant_twist' else []
        # Skew can put the odometry after the instant asked for; the arc leads back to it.
        behind = horizons[: len(horizons) - len(ahead)]
        arc = [advance(sample.pose, sample.twist, horizon) for horizon in behind]
        if not ahead:
            return arc, sample.twist
        trace = self._adaptive.trace if model == 'adaptive' else kinematic.trace
        poses, twist = trace(sample, ahead, self._commands, delay)
        return arc + poses, twist

    def _problem(self, now: int, age: float | None) -> str:
        timeout = self._settings.odom_timeout
        missing = self._ins.missing(now, timeout) if self._ins else []
        if missing:
            problem = (
                f'the INS input is missing {" and ".join(missing)} (odom_timeout {timeout:g} s)'
            )
        elif age is None:
            problem = 'no usable odometry has arrived'
        else:
            problem = f'the odometry is stale: {age:.2f} s old, and odom_timeout is {timeout:g} s'
        return f'{problem}; {self._refusal}' if self._refusal else problem


def _source(message: PlatformMotionMessage) -> tuple[int, str, str]:
    return message.header.src_guid, message.frame_id, message.child_frame_id
