"""What a consumer on the robot would have read at each tick, with the node and without it."""

import array
import math
from typing import NamedTuple

import numpy as np

from ...core import Status
from ...core.delivery import Event
from ...core.math.history import Array
from ...core.replay import ReplayPredictor
from ...core.streams.timeline import MAX_SKEW
from ...core.streams.track import GAP
from .replay import Replay
from .scoring import BREAK, WARM_UP, Elapsed, SampleLog, Track, misses, track_of
from .shape import arcs, compose, inverse

# A node's ticks have no phase to its inputs, but a simulation's would. These pass through all.
DRIFT = 1.0062
_NO_POSE = (math.nan,) * 3


class Experience(NamedTuple):
    """In one frame, at each tick that the recording has a truth for."""

    t: Array
    truth: Array  # poses, (n, 3)
    poses: dict[str, Array]  # 'today', 'arc' and 'with_node'
    answered: Array  # whether the node predicted; if not, its last answer stands

    def errors(self, name: str) -> Array:
        """Return rows of (t, position error, yaw error)."""
        return misses(self.t, self.poses[name], self.truth)

    @property
    def speeds(self) -> Array:
        """The true speed and turn rate between successive ticks, (n - 1, 2)."""
        (dx, dy, turn), dt = np.diff(self.truth, axis=0).T, np.diff(self.t)
        speeds = np.column_stack((np.hypot(dx, dy), np.abs(turn))) / dt[:, None]
        return np.asarray(speeds[dt < 2.0 * np.median(dt)])


class Drive(NamedTuple):
    """A pass over a recording."""

    own: Experience | None  # in the frame of the odometry, or of a pose alone; None if too short
    in_map: Experience | None
    status: Status
    warnings: list[str]


def drive(replay: Replay[ReplayPredictor], rate: float) -> Drive:
    """Ask at each tick of `rate` between the replay's events, and set that against the truth."""
    survey, period = replay.predictor, round(DRIFT * 1e9 / rate)
    elapsed, logs, answers, tick = Elapsed(), (SampleLog(), SampleLog()), array.array('d'), 0
    seen: list[object] = [None, None]

    def ask_until(event: Event) -> None:
        nonlocal tick
        if not -period - MAX_SKEW * 1e9 <= event.now - tick <= BREAK:
            tick = event.now + period // 2
        while tick < event.now:
            own, in_map = survey.answer(tick)
            answers.extend((elapsed.seconds(tick), *(own or _NO_POSE), *(in_map or _NO_POSE)))
            tick += period
        elapsed.follow(event.now)

    for event, used in replay.deliveries(ask_until):
        arrival = elapsed.seconds(event.now)
        if event.is_of('odom') or event.is_of('pose') or event.is_of('correction'):
            if not used and (missed := survey.mistimed(event)):
                stamp, pose, twist = missed
                log = logs[replay.localised and event.stream != 'odom']
                log.add(elapsed.seconds(stamp), arrival, pose, twist, math.nan)
            for side, log in enumerate(logs):
                stamp, sample = survey.newest(in_map=bool(side), as_stamped=True)
                if sample and sample is not seen[side]:
                    seen[side], run = sample, sample.run + 1e9 * elapsed.jumps
                    log.add(elapsed.seconds(stamp), arrival, sample.pose, sample.twist, run)
    if not logs[0]:
        raise replay.failure()
    table, shift = np.frombuffer(answers).reshape(-1, 7), survey.pose_shift
    odometry = _Samples(logs[0].table, 0.0 if replay.localised else shift)
    own, in_map = _own(odometry, table[:, 0], table[:, 1:4]), None
    if logs[1]:
        in_map = _in_map(odometry, _Samples(logs[1].table, shift), table[:, 0], table[:, 4:])
    return Drive(own, in_map, replay.status, replay.warnings())


class _Samples:
    """A track with the samples that were dropped only for their timing, and when each arrived."""

    def __init__(self, rows: Array, shift: float) -> None:
        """Take a log's rows, whose stamps are `shift` seconds later than the truth."""
        _, last = np.unique(rows[::-1, 0], return_index=True)  # Of a bunch, the newest stands.
        rows = rows[::-1][last]
        self.stamped, self.arrivals, runs = rows[:, 0].copy(), rows[:, 1], rows[:, 8]
        dt = np.diff(self.stamped)
        self._gaps = np.append(dt > max(GAP, 3.0 * np.median(dt)) if len(dt) else [], True) > 0
        # A run also ends where the node waited in vain, and that is no jump of the pose.
        jumps = np.abs(np.diff(runs)) > 0.0
        rows[:, 0] -= shift
        rows[:, 8] = np.append(0, np.cumsum(jumps))
        self.track: Track = track_of(rows, 0)
        resets = jumps & ~(self._gaps[:-1] & self._plausible(dt))
        self._resets = np.append(0, np.cumsum(resets))

    def newest(self, when: Array, arrivals: Array | None = None) -> Array:
        """Return the place of the newest sample that has arrived by each time, or -1."""
        arrivals = self.arrivals if arrivals is None else arrivals
        return np.minimum.accumulate(arrivals[::-1])[::-1].searchsorted(when, 'right') - 1

    def known(self, when: Array, newest: Array, *, across_gaps: bool = False) -> Array:
        """Tell where there is a truth, in the same run as the newest sample to have arrived."""
        t = self.track.t
        index = (t.searchsorted(when, 'right') - 1).clip(0, len(t) - 1)
        following = np.minimum(index + 1, len(t) - 1)
        known = (when > t[0] + WARM_UP) & (when < t[-1]) & (newest >= 0)
        known &= self._resets[newest] == self._resets[following]
        return np.asarray(known & (across_gaps | ~self._gaps[index]))

    def _plausible(self, dt: Array) -> Array:
        """Tell for each step whether the robot could have driven it, at twice its top speed."""
        top = np.hypot(*self.track.twists.T[:2]).max()
        return np.asarray(np.hypot(*np.diff(self.track.poses[:, :2], axis=0).T) <= 2.0 * top * dt)


def _own(odometry: _Samples, t: Array, answers: Array) -> Experience | None:
    newest, track = odometry.newest(t), odometry.track
    today = track.poses[newest]
    arc = arcs(today, track.twists[newest], t - odometry.stamped[newest])
    return _experience(t, track, odometry.known(t, newest), today, arc, answers)


def _in_map(odometry: _Samples, poses: _Samples, t: Array, answers: Array) -> Experience | None:
    """Today's pose is TF's: the localiser's last correction, composed with the newest odometry."""
    wheels, newest = odometry.track, odometry.newest(t)
    # A correction can be worked out once the odometry has reached its pose's stamp.
    reached = wheels.t.searchsorted(poses.stamped - 0.5 * MAX_SKEW).clip(max=len(wheels.t) - 1)
    latest = poses.newest(t, np.maximum(poses.arrivals, odometry.arrivals[reached]))
    corrections = compose(poses.track.poses, inverse(wheels.at(poses.stamped)))[latest]
    today = wheels.poses[newest]
    arc = arcs(today, wheels.twists[newest], t - odometry.stamped[newest])
    known = poses.known(t, latest, across_gaps=True) & odometry.known(t, newest)
    known &= poses.stamped[latest] >= wheels.t[0]
    today, arc = compose(corrections, today), compose(corrections, arc)
    return _experience(t, poses.track.shaped(wheels), known, today, arc, answers)


def _experience(
    t: Array, truth: Track, known: Array, today: Array, arc: Array, answers: Array
) -> Experience | None:
    if known.sum() < 2:
        return None
    answered = ~np.isnan(answers[:, 0])
    last = np.maximum.accumulate(np.where(answered, np.arange(len(t)), -1))
    held = np.where(last[:, None] >= 0, answers[last], today)
    poses = {'today': today[known], 'arc': arc[known], 'with_node': held[known]}
    return Experience(t[known], truth.at(t[known]), poses, answered[known])
