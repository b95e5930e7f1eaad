"""Whether the base does as the commands that we hear say, or something else drives it."""

import collections
import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..math.geometry import Twist
from .commands import CURVATURE, Commands

PERIOD = 0.045  # s between looks
WINDOW = 0.3  # s in which a base that obeys gets visibly nearer to its command
MARGIN = 0.1  # s by which the dead time may be longer than is thought
LEAST = 0.15  # m/s or rad/s; a smaller gap to the command is no contradiction
# The gap as a share of the speed or of the command: from which a base that moves away from its
# command contradicts it; from which one that stands off does; and past what any gain explains.
WIDENING, STANDING, TOTAL = 0.25, 0.67, 0.85
MISFIT = 4.0  # times the usual error of the model, which a gap must exceed too
CLOSING = 0.15  # share of the expected approach, under which the gap stands
PUSH = 0.5  # m/s or rad/s; the most that a slope or a current is taken to add
EXPIRY = 5.0  # s without a contradiction, after which commands count again
LASTING = 0.7  # s of contradiction that are worth a warning


class Expected(NamedTuple):
    """How the base is thought to answer: its dead time, and by axis its gain, lag and rate."""

    dead_time: float
    gains: Sequence[float]
    lags: Sequence[float]
    rates: Sequence[float]  # the lesser of acceleration and deceleration; 0 if it is not driven
    errors: Sequence[float] = (0.0, 0.0, 0.0)  # by which that is usually wrong, m/s or rad/s
    doubt: float = 0.0  # the standard error of the dead time


class _Seen(enum.IntEnum):
    """What a window shows. A later one outweighs an earlier."""

    NOTHING = 0
    FOLLOWED = 1  # The base is near its command or nears it, perhaps by chance.
    ANSWERED = 2  # It did so just as the command changed.
    CONTRADICTED = 3
    OVERRIDDEN = 4  # By more than a poor model could explain.


class Obedience:
    """Lets go of the commands once a gap to them fails to close, and until one closes again."""

    def __init__(self) -> None:
        """Start by believing the commands."""
        self.obeyed = True
        self.overridden = -math.inf  # when the gap was last more than a poor model could explain
        self._recent: collections.deque[tuple[float, Twist]] = collections.deque()
        self._contradicted, self._lasted, self._suspect = -math.inf, 0.0, False
        self._sideways = False  # Unless it is ever told to, a base only drifts that way.
        self._relapses = 0  # Each raises the evidence that it takes to believe them again.
        # By axis: the last small gap that stood; and that gap, once the base has answered anyway.
        self._gaps, self._pushes = [0.0] * 3, [0.0] * 3

    def is_due(self, t: float) -> bool:
        """Tell whether a sample of this time is worth a look."""
        return not self._recent or not 0.0 <= t - self._recent[-1][0] < PERIOD

    def observe(
        self,
        t: float,
        twist: Twist,
        commands: Commands,
        expected: Expected,
        noises: Sequence[float],
    ) -> bool:
        """Take a twist with its `noises`, and tell whether a contradiction has lasted."""
        recent = self._recent
        if recent and not 0.0 < t - recent[-1][0] < 2.0 * WINDOW:
            recent.clear()
        recent.append((t, twist))
        while len(recent) > 1 and t - recent[1][0] >= WINDOW:
            recent.popleft()
        seen = self._look(commands, expected, noises)
        contradicted = seen >= _Seen.CONTRADICTED
        confirmed, self._suspect = contradicted and self._suspect, contradicted
        expired = not 0.0 <= t - self._contradicted < EXPIRY
        if confirmed:
            self._relapses = 0 if expired else self._relapses + self.obeyed
            self._lasted += t - recent[-2][0]
            self.obeyed, self._contradicted = False, t
            self.overridden = t if seen is _Seen.OVERRIDDEN else self.overridden
        elif not contradicted and (expired or seen >= _Seen.FOLLOWED + self._relapses):
            if seen is _Seen.ANSWERED and not self.obeyed:
                self._pushes = [*self._gaps]
            self.obeyed, self._lasted = True, 0.0
        return confirmed and self._lasted > LASTING

    def _look(self, commands: Commands, expected: Expected, noises: Sequence[float]) -> '_Seen':
        """Return the most that any axis shows over the last window."""
        (then, before), (t, twist) = self._recent[0], self._recent[-1]
        first = then - expected.dead_time - MARGIN - 2.0 * expected.doubt
        last, span, seen = t - expected.dead_time, t - then, _Seen.NOTHING
        if span < WINDOW or not all(commands.any_between(end, end) for end in (first, last)):
            return seen
        times = first, 0.5 * (first + last), last
        asked = list(zip(*map(commands.history.value, times), strict=True))
        if commands.steered:  # A car turns as fast as it really drives.
            asked[2] = tuple(
                bend * each.vx for bend in asked[CURVATURE] for each in (before, twist)
            )
        self._sideways |= any(asked[1])
        on_the_spot = math.hypot(asked[0][-1], asked[1][-1]) < LEAST and not commands.steered
        for axis, (now, was) in enumerate(zip(twist, before, strict=True)):
            if not (rate := expected.rates[axis]) or (axis == 1 and not self._sideways):
                continue
            gain, target = expected.gains[axis], expected.gains[axis] * asked[axis][-1]
            least = max(LEAST, 2.0 * noises[axis], MISFIT * expected.errors[axis])
            if math.copysign(1.0, target - was) * (now - was) > least:
                answered = (asked[axis][-1] - asked[axis][0]) * (now - was) > least * least
                seen = max(seen, _Seen.ANSWERED if answered else _Seen.FOLLOWED)
            elif abs(now) > least > 2.0 * abs(target - now):
                seen = max(seen, _Seen.FOLLOWED)
            # To all that the commands may have meant, should the gain be wrong.
            sign = math.copysign(1.0, target - now)
            gap = min(sign * (g * value - now) for value in asked[axis] for g in (gain, 1.0))
            gap += min(sign * self._pushes[axis], 0.0)
            # A car or a skid-steer may fall far short of a turn, and still be obeying.
            short = axis == 2 and not on_the_spot and (now * target > 0.0 or abs(now) < least)
            if gap <= least or short:
                continue
            share, closing = gap / max(abs(target), abs(now)), sign * (now - was)
            due = min(gap * span / (span + expected.lags[axis]), rate * span)
            widening = share > WIDENING and closing < -least
            if widening or (share > STANDING and closing < CLOSING * due):
                total = widening or share > TOTAL
                seen = max(seen, _Seen.OVERRIDDEN if total else _Seen.CONTRADICTED)
                self._gaps[axis] = (now - target) * (abs(now) > least and gap < PUSH)
        return seen
