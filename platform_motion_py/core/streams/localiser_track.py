"""A localiser's track, which is screened by dead reckoning."""

import math

from ..adapters.message import PlatformMotionMessage
from ..adapters.planar import Reading
from ..config.settings import Settings
from ..diagnostics.faults import BadInput, Faults
from ..math.geometry import Twist, twist_between
from .dead_reckoning import WINDING, DeadReckoning
from .heading import HeadingFromTravel
from .repeats import has_moved, is_resent, out_of_order, restamped
from .screening import Miss, Sample
from .timeline import Timeline
from .track import GAP, SPAN, Track

MAX_DELAY = 0.5 * SPAN  # s; the latest that a pose may come


class LocaliserTrack(Track):
    """A localiser's poses. It may be silent for any time, and its jumps are followed at once."""

    def __init__(self, faults: Faults, timeline: Timeline) -> None:
        """Start with nothing heard."""
        self.heading = HeadingFromTravel()
        super().__init__('pose', faults, timeline)

    def clear(self) -> None:
        """Forget what was heard, but not what it showed of the source."""
        super().clear()
        self.heading.restart()
        self._reported: Reading | None = None  # the newest sample's, before any mending
        self._holds = self._repeated = True
        self._new = -math.inf  # when its pose was first reported

    def add(
        self,
        message: PlatformMotionMessage,
        stamp: int,
        settings: Settings,
        reckoning: DeadReckoning,
    ) -> bool:
        """Take a message that is the track's to keep, and tell whether it was used."""
        try:
            if self.newest and is_resent(message, self.message):
                raise out_of_order(same=True)
            # The first may have been latched long ago, and is the best that there is.
            t = self.stamps.time_of(stamp, MAX_DELAY if self.newest else math.inf, '')
            changed = self._is_new_source(message, MAX_DELAY)
            reading = self.projector.project(message, t, settings)
            if self.newest is None or changed or self._interrupted:
                reading_now = self.heading.mended(t, reading, reckoning.wheels)
                run = self.newest.run + 1 if self.newest else 0
                self._restart(self._first(t, reading_now, run))
            else:
                self._accept(t, reading, self.newest, reckoning)
        except BadInput as fault:
            self.refusal, self.refused_for = self._faults.drop(self._stream, fault), fault.reason
            return False
        if self._reported is None or reading.pose != self._reported.pose:
            self._new = t
        self.message, self._reported, self.refusal = message, reading, ''
        self.stamps.use(t)
        return True

    def _accept(
        self, t: float, reading: Reading, newest: Sample, reckoning: DeadReckoning
    ) -> None:
        last = self._predecessor(t, reading, newest)
        repeated = self._reported is not None and reading.pose == self._reported.pose
        if not repeated:
            self._holds = self._repeated
        self._repeated = repeated
        # Only a source that has repeated a pose and then moved on holds its poses. Any other is
        # believed, since the wheels may be spinning.
        if repeated and self._holds and has_moved(reckoning.between(self._new, t), t - self._new):
            raise restamped()
        fault = self.heading.fault
        reading = self.heading.mended(t, reading, reckoning.wheels)
        self.verdicts += self.heading.fault != fault
        if last is None or last.run != newest.run:
            self._extend(self._first(t, reading, newest.run), last, newest)
            return
        wheels = reckoning.between(last.t, t)
        reading = self._flips.mended(t, reading, last, (wheels or last.twist).omega)
        dt, pose = t - last.t, self._resolved(last, t, reading)
        wound = wheels and abs(wheels.omega) * dt >= WINDING
        travel = reckoning.wound(last, t, pose) if wound else twist_between(last.pose, pose, dt)
        miss = self._miss(last, dt, reading, travel, wheels)
        if self._is_jump(miss, travel, dt, blind=not wheels and self._starts_run(last)):
            self._check_source(last, t, reading, miss, reckoning)
            # A localiser may not speak again for long, so its first word is taken, as TF does.
            self._stray, twist = last, wheels or last.twist
            self._faults.note('relocalisation followed')
            self._extend(
                Sample(t, reading.pose, twist, twist, last.run + 1, reading), last, newest
            )
            return
        twist = travel if wound else self._differenced(last, t, pose)
        interval = self.stamps.interval
        gap = not wheels and interval > 0.0 and dt > max(GAP, 3.0 * interval) and not self.bunched
        if wheels:
            travel = self._screen.without_correction(travel, wheels, wheels, dt, slipping=True)
        if wheels and not wound and dt > GAP:
            vx, vy, _ = reckoning.bend(last.t, t)
            travel, wheels = (Twist(x + vx, y + vy, turn) for x, y, turn in (travel, wheels))
        sample = Sample(t, pose, twist, travel, last.run + gap, reading, wheels or travel)
        self._extend(sample, last, newest)

    def _miss(
        self, last: Sample, dt: float, reading: Reading, travel: Twist, wheels: Twist | None
    ) -> Miss:
        if wheels:
            return self._screen.by_wheels(wheels, dt, travel)
        return self._screen.by_twist(last, dt, reading, travel)

    def _check_source(
        self, last: Sample, t: float, reading: Reading, miss: Miss, reckoning: DeadReckoning
    ) -> None:
        """Raise BadInput if a jump leads back once more to a track that was left."""
        stray, patience = self._stray, self._patience
        onward = None
        if stray and 0.0 < (dt := t - stray.t) < max(patience, 1.0):
            travel = twist_between(stray.pose, reading.pose, dt)
            onward = self._miss(stray, dt, reading, travel, reckoning.between(stray.t, t))
        if stray is None or onward is None or onward.is_jump or not miss.dwarfs(onward):
            self._screen.learn(miss)
            return
        lately = t - self._rival < patience and t - last.t < patience
        if lately or (stray.t <= last.t and stray.run != last.run - 1):
            self._stray = self._first(t, reading, last.run + 1)
            raise self._two_sources(t, miss)
        if stray.t <= last.t:  # The jump that was followed was the stray; this is the way back.
            self._rival = t
