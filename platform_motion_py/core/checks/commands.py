"""Checks the commands against the odometry: obedience, timeout, gain and wheelbase."""

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..math.geometry import Twist
from ..math.hysteresis import Hysteresis
from ..math.least_squares import LeastSquares
from ..streams.commands import CURVATURE, MIN_ROLLING_M_S, Commands, Steering
from ..streams.sample import Sample
from .windows import MIN_DISPLACEMENT, Window

RESPONSE_S = 0.3  # in which a base that obeys gets visibly nearer to its command
DEAD_TIME_MARGIN_S = 0.1
MIN_GAP = 0.15  # m/s or rad/s; a smaller gap to the command contradicts nothing
MODEL_ERRORS = 4.0  # times the model's usual error, which a gap must exceed too
# The gap as a share of the speed or the command, from which it contradicts the command: if it
# widens, if it stands, and whatever the gain.
WIDENING_SHARE, STANDING_SHARE, OVERRIDE_SHARE = 0.25, 0.67, 0.85
MIN_CLOSING_SHARE = 0.15  # of the expected approach; with less, the gap stands
MAX_GAIN_ERROR = 0.05  # with a larger one, a base that outruns its command may have a high gain
EXPIRY_S = 5.0  # with no contradiction, after which the commands are used again
MIN_WARNING_S = 0.7

HOLD_GRACE_S = 1.0  # past the timeout, by which a base that stops has clearly begun to
MIN_HELD_SPEED = 0.05  # m/s or rad/s
HELD_SHARE, STOPPED_SHARE = 0.9, 0.5  # of the speed at the timeout
REACTION_S = 0.5  # that a base takes to be seen stopping

MAX_STEADY_CHANGE = 0.02  # m/s or rad/s from one window to the next
MIN_STEADY_SPEED = 0.1  # m/s or rad/s
MAX_GAIN_SPREAD = 0.1  # relative, between the gains under two commands

WHEELBASE_KEEP = 0.98  # the share of the evidence that outlives a window of turning
MIN_EXPLAINED = 0.7  # of the turning, by the steering
MAX_WHEELBASE_ERROR = 0.2  # relative; the model's yaw gain absorbs a smaller one


class Response(NamedTuple):
    """How the base is expected to respond to commands. Sequences are by axis."""

    dead_time: float
    gains: Sequence[float]
    lags: Sequence[float]
    rates: Sequence[float]  # the lesser of acceleration and deceleration; 0 if it is not driven
    errors: Sequence[float] = (0.0, 0.0, 0.0)  # of the model's velocity, m/s or rad/s
    gain_errors: Sequence[float] = (0.0, 0.0, 0.0)
    dead_time_error: float = 0.0


class CommandTracking:
    """Sets the commands aside once a gap to them fails to close, and until one closes again.

    Its window slides, unlike that of the other checks, since a safety stop must show at once.
    """

    def __init__(self) -> None:
        """Start by believing the commands."""
        self.overridden = -math.inf  # when the gap was last more than a poor model could explain
        self._ignored = Hysteresis(2, 2)
        self._contradicted = -math.inf  # when a gap last failed to close
        self._lasted = 0.0  # s of contradiction since the commands were set aside
        self._recent: collections.deque[Sample] = collections.deque()
        self._sideways = False  # Unless it is ever commanded to, a base only drifts that way.

    @property
    def obeyed(self) -> bool:
        """Whether the commands are to be used."""
        return not self._ignored.active

    def observe(
        self, sample: Sample, commands: Commands, response: Response, noises: Sequence[float]
    ) -> bool:
        """Check a sample, and return whether a contradiction has lasted long enough to report."""
        recent, t = self._recent, sample.t
        if recent and not 0.0 < t - recent[-1].t < 2.0 * RESPONSE_S:
            recent.clear()
        recent.append(sample)
        while len(recent) > 1 and t - recent[1].t >= RESPONSE_S:
            recent.popleft()
        share, followed = self._compare(commands, response, noises)
        if not share:
            if followed or self.obeyed or t - self._contradicted > EXPIRY_S:
                self._ignored.update(False)
            if self.obeyed:
                self._lasted = 0.0
            return False
        self._contradicted = t
        if self._ignored.update(True):
            self._lasted += t - recent[-2].t
            if share > OVERRIDE_SHARE:
                self.overridden = t
        return self._lasted > MIN_WARNING_S

    def _compare(
        self, commands: Commands, response: Response, noises: Sequence[float]
    ) -> tuple[float, bool]:
        """Return the largest share of a gap that contradicts, and whether any axis followed."""
        before, now = self._recent[0], self._recent[-1]
        first = before.t - response.dead_time - DEAD_TIME_MARGIN_S - 2.0 * response.dead_time_error
        last = now.t - response.dead_time
        span = now.t - before.t
        if span < RESPONSE_S - 1e-6 or commands.at(first) is None or commands.at(last) is None:
            return 0.0, False
        times = first, 0.5 * (first + last), last
        asked = list(zip(*map(commands.history.value, times), strict=True))  # by axis, then time
        if commands.steered:  # A car turns as fast as it really drives.
            asked[2] = tuple(k * each.twist.vx for k in asked[CURVATURE] for each in (before, now))
        self._sideways |= any(asked[1])
        rolling = commands.steered or math.hypot(asked[0][-1], asked[1][-1]) >= MIN_ROLLING_M_S
        worst, followed = 0.0, False
        for axis, (speed, earlier) in enumerate(zip(now.twist, before.twist, strict=True)):
            if not (rate := response.rates[axis]) or (axis == 1 and not self._sideways):
                continue
            gain = response.gains[axis]
            target = gain * asked[axis][-1]
            floor = max(MIN_GAP, 2.0 * noises[axis], MODEL_ERRORS * response.errors[axis])
            approach = math.copysign(1.0, target - earlier) * (speed - earlier)
            followed |= approach > floor or abs(speed) > floor > 2.0 * abs(target - speed)
            if abs(target - speed) <= floor:
                continue
            # The gap is to all that the commands may have meant, should the gain be wrong.
            sign = math.copysign(1.0, target - speed)
            gap = min(sign * (g * value - speed) for value in asked[axis] for g in (gain, 1.0))
            # A car or a skid-steer may fall far short of a turn, and still be obeying.
            understeer = axis == 2 and rolling and (speed * target > 0.0 or abs(speed) < floor)
            outruns = speed * target > target**2 and response.gain_errors[axis] > MAX_GAIN_ERROR
            if gap <= floor or understeer or outruns:
                continue
            share = gap / max(abs(target), abs(speed))
            closing = sign * (speed - earlier)
            expected = min(gap * span / (span + response.lags[axis]), rate * span)
            if share > WIDENING_SHARE and closing < -floor:
                worst = 1.0
            elif share > STANDING_SHARE and closing < MIN_CLOSING_SHARE * expected:
                worst = max(worst, share)
        return worst, followed


class TimeoutCheck:
    """Recognises a base that holds its last command for longer than `command_timeout` says."""

    def __init__(self) -> None:
        """Start by believing the setting."""
        self.timeout: float | None = None  # s that the base has shown; 0 is never
        self._sent = -math.inf  # the time of the command that has timed out
        self._speed = 0.0  # the most that the base has reached under that command
        self._stopped = False  # whether it has since let go of that command

    def observe(
        self, t: float, twist: Twist, commands: Commands, configured: float, resumed: float
    ) -> bool:
        """Check the twist that answers the commands up to `t`. Return whether `timeout` changed.

        The odometry has been arriving since `resumed`. If it had a gap too, the link was down, and
        the base may have received commands that were lost on their way here.
        """
        sent, command = commands.timing.newest, commands.newest
        if command is None or not configured or t - sent < configured or resumed > sent:
            return False
        asked = Twist(command.speed) if isinstance(command, Steering) else command
        if (size := math.hypot(*asked)) < MIN_HELD_SPEED:
            return False
        if commands.steered:
            twist = Twist(twist.vx)
        speed = sum(a * b for a, b in zip(twist, asked, strict=True)) / size  # along the command
        if sent != self._sent:
            self._sent, self._speed, self._stopped = sent, speed, False
        # Something else that drives the base would not keep to the same twist.
        held = speed > max(STOPPED_SHARE * size, HELD_SHARE * max(math.hypot(*twist), self._speed))
        stopping = self._speed > STOPPED_SHARE * size and speed < STOPPED_SHARE * self._speed
        overdue = t - sent > (self.timeout or configured) + HOLD_GRACE_S
        before = self.timeout
        if stopping and self.timeout is not None:
            if not self._stopped:
                shown = t - sent - REACTION_S
                self.timeout = shown if shown > configured + REACTION_S else None
            self._stopped = True
        elif not held:
            self._stopped |= overdue
        elif overdue and not self._stopped:
            self.timeout = 0.0
        self._speed = max(self._speed, min(speed, size))
        return self.timeout != before


class GainCheck:
    """Measures the steady speed for each unit commanded, which gives the model's fit a start.

    From a gain that is far off, the fit explains the motion by a low acceleration instead. Its
    simulated base then never reaches the commanded speed, so the gain has no effect on the fit.
    """

    def __init__(self) -> None:
        """Start with no window."""
        self._last: Window | None = None
        self._measured: dict[int, tuple[float, float]] = {}  # by axis, the last command and gain

    def observe(self, window: Window) -> dict[int, float]:
        """Add a continuous window, and return the gain of each axis that has newly settled.

        It must agree with that under the command before, or the base may have no constant gain.
        """
        last, self._last = self._last, window
        if not last or last.end is not window.start or not last.commanded or not window.commanded:
            return {}
        gains = {}
        for axis in range(3):
            speed = window.moved[axis] / window.duration
            asked = window.commanded[axis] / window.duration
            earlier = [each[axis] / last.duration for each in (last.moved, last.commanded)]
            steady = math.dist((speed, asked), earlier) < MAX_STEADY_CHANGE
            if not steady or min(abs(speed), abs(asked)) < MIN_STEADY_SPEED:
                continue
            gain = speed / asked
            asked_before, gain_before = self._measured.get(axis, (0.0, 0.0))
            if abs(asked - asked_before) > MAX_STEADY_CHANGE:
                self._measured[axis] = asked, gain
                if abs(gain - gain_before) < MAX_GAIN_SPREAD * gain:
                    gains[axis] = gain
        return gains


class WheelbaseCheck:
    """Fits the turn to the distance times the tangent of the steering angle."""

    def __init__(self) -> None:
        """Start with no evidence."""
        self.wheelbase = 0.0  # m; 0 until it is known
        self._fit = LeastSquares(1)

    def observe(self, window: Window) -> bool:
        """Add a continuous window, and return whether the wheelbase changed."""
        tangents = [math.tan(each.angle) for each in window.commands if isinstance(each, Steering)]
        if not tangents or abs(window.moved.omega) < 0.25 * MIN_DISPLACEMENT.omega:
            return False
        steered = window.moved.vx * sum(tangents) / len(tangents)
        self._fit.add([[steered, window.moved.omega]], WHEELBASE_KEEP)
        coefficients, _, (explained,) = self._fit.solve()
        if self._fit.count < 2.5 or explained < MIN_EXPLAINED or coefficients[0, 0] < 0.01:
            return False
        found = 1.0 / float(coefficients[0, 0])
        if changed := abs(found - self.wheelbase) > MAX_WHEELBASE_ERROR * found:
            self.wheelbase = found
        return changed
