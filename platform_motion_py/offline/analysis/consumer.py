"""The pose that a consumer on the robot would have read, with the node and without it."""

import array
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core import Status
from ...core.delivery import Event
from ...core.math.history import Array
from ...core.replay import ReplayPredictor
from ...core.streams.timeline import MAX_SKEW
from ...core.streams.timing import gap_limit
from .pose_arrays import arcs, compose, inverse
from .replay import Replay
from .scoring import CLOCK_JUMP_NS, WARM_UP_S, ElapsedTime, SampleLog, pose_errors, track_of

# A node's timer is not in phase with its inputs. A slightly slow one passes through every phase.
PERIOD_SCALE = 1.0062
GOLDEN_RATIO = 0.5 * (1.0 + math.sqrt(5.0))  # its multiples, modulo 1, are evenly spread
POSITION_NOISE_M = 0.05  # allowed between samples of one source, beyond what it could have driven
_NO_POSE = (math.nan,) * 3


class Trace(NamedTuple):
    """Poses (n, 3) in one frame, at each of the node's ticks for which the truth is known."""

    t: Array
    truth: Array
    poses: dict[str, Array]  # 'today', 'arc' and 'with_node'
    answered: Array  # whether the node predicted; if not, its last prediction stands
    later_truth: Array  # up to a tick later, when a consumer on its own timer reads the pose

    def errors(self, name: str) -> Array:
        """Return rows of (t, position error, yaw error), for a key of `poses` or 'own_timer'."""
        if name == 'own_timer':
            return pose_errors(self.t, self.poses['with_node'], self.later_truth)
        return pose_errors(self.t, self.poses[name], self.truth)

    def rms(self, name: str) -> Array:
        """Return the RMS of `errors`, in m and rad."""
        return np.asarray(np.sqrt(np.mean(self.errors(name)[:, 1:] ** 2, axis=0)))

    def speeds(self, interval: float = 0.5) -> Array:
        """Return the true speed and yaw rate (n, 2), each over `interval` s to suppress noise."""
        tick = float(np.median(np.diff(self.t)))
        span = min(max(1, round(interval / tick)), len(self.t) - 1)
        (dx, dy, turn), dt = (
            (self.truth[span:] - self.truth[:-span]).T,
            self.t[span:] - self.t[:-span],
        )
        speeds = np.column_stack((np.hypot(dx, dy), np.abs(turn))) / dt[:, None]
        return np.asarray(speeds[dt < (span + 0.5) * tick])


class Run(NamedTuple):
    """A pass of the node over a recording. A trace is None if there is too little to score."""

    local: Trace | None  # in the frame of the odometry, or of a pose alone
    in_map: Trace | None
    status: Status
    warnings: list[str]


def run_node(replay: Replay[ReplayPredictor], rate: float) -> Run:
    """Predict at `rate` Hz between the replay's events, and pair each tick with the truth."""
    predictor, period = replay.predictor, round(PERIOD_SCALE * 1e9 / rate)
    elapsed, logs, answers, tick = ElapsedTime(), (SampleLog(), SampleLog()), array.array('d'), 0
    logged: list[object] = [None, None]

    def tick_until(event: Event) -> None:
        nonlocal tick
        if not -period - MAX_SKEW * 1e9 <= event.now - tick <= CLOCK_JUMP_NS:
            tick = event.now + period // 2
        while tick < event.now:
            local, in_map = predictor.answer(tick)
            answers.extend((elapsed.seconds(tick), *(local or _NO_POSE), *(in_map or _NO_POSE)))
            tick += period
        elapsed.advance(event.now)

    for event, accepted in replay.deliveries(tick_until):
        if event.stream in ('cmd', 'imu'):
            continue
        arrival = elapsed.seconds(event.now)
        if not accepted and (mistimed := predictor.mistimed(event)):
            stamp, pose, twist = mistimed
            log = logs[replay.localised and event.stream != 'odom']
            log.add(elapsed.seconds(stamp), arrival, pose, twist, math.nan)
        for side, log in enumerate(logs[: 1 + replay.localised]):
            stamp, sample = predictor.newest(in_map=bool(side), as_stamped=True)
            if sample and sample is not logged[side]:
                logged[side], segment = sample, sample.segment + 1e9 * elapsed.jumps
                log.add(elapsed.seconds(stamp), arrival, sample.pose, sample.twist, segment)
    if logged[0] is None:
        raise replay.failure()
    table, shift = np.frombuffer(answers).reshape(-1, 7), predictor.pose_shift
    t, odometry = table[:, 0], _Samples(logs[0].table, 0.0 if replay.localised else shift)
    later = t + np.arange(len(t)) * GOLDEN_RATIO % 1.0 / rate
    local, in_map = _local_trace(odometry, t, later, table[:, 1:4]), None
    if logged[1] is not None:
        in_map = _map_trace(odometry, _Samples(logs[1].table, shift), t, later, table[:, 4:])
    return Run(local, in_map, replay.status, replay.warnings())


class _Samples:
    """A track, with the arrival of each sample and with those that were rejected as mistimed."""

    def __init__(self, rows: Array, shift: float) -> None:
        """Take a log's rows, whose stamps are `shift` seconds later than the truth."""
        self._top_speed = np.hypot(*rows[:, 5:7].T).max()
        rows = self._of_one_source(rows)
        _, last = np.unique(rows[::-1, 0], return_index=True)  # Of equal stamps, the last counts.
        rows = rows[::-1][last]
        self.stamps, self.arrivals = rows[:, 0].copy(), rows[:, 1]
        dt = np.diff(self.stamps)
        self._gaps = np.append(dt > gap_limit(float(np.median(dt))) if len(dt) else [], True) > 0
        breaks = np.abs(np.diff(rows[:, 8])) > 0.0
        rows[:, 0] -= shift
        rows[:, 8] = np.append(0, np.cumsum(breaks))
        self.track = track_of(rows, 0)
        # A segment also ends at a gap, and that is no reset if the robot could have driven across.
        drivable = self._is_drivable(np.diff(rows[:, 2:4], axis=0), dt)
        self._resets = np.append(0, np.cumsum(breaks & ~(self._gaps[:-1] & drivable)))

    def newest(self, when: Array, arrivals: Array | None = None) -> Array:
        """Return the index of the newest sample that has arrived by each time, or -1."""
        arrivals = self.arrivals if arrivals is None else arrivals
        return np.minimum.accumulate(arrivals[::-1])[::-1].searchsorted(when, 'right') - 1

    def known(self, when: Array, newest: Array, *, across_gaps: bool = False) -> Array:
        """Tell where the truth is known, with no reset since the newest sample to have arrived."""
        t = self.track.t
        index = (t.searchsorted(when, 'right') - 1).clip(0, len(t) - 1)
        following = np.minimum(index + 1, len(t) - 1)
        known = (when > t[0] + WARM_UP_S) & (when < t[-1]) & (newest >= 0)
        known &= self._resets[newest] == self._resets[following]
        return np.asarray(known & (across_gaps | ~self._gaps[index]))

    def extrapolated(self, when: Array, newest: Array) -> Array:
        """Return the `newest` samples' poses, moved on to these times at a constant twist."""
        track = self.track
        return arcs(track.poses[newest], track.twists[newest], when - self.stamps[newest])

    def _of_one_source(self, rows: Array) -> Array:
        """Drop the rejected samples that lie off the accepted track: another publisher's."""
        rejected = np.isnan(rows[:, 8])
        accepted = rows[~rejected][np.argsort(rows[~rejected, 0], kind='stable')]
        nearest = np.interp(rows[:, 0], accepted[:, 0], np.arange(len(accepted)))
        offsets = rows[:, :4] - accepted[nearest.round().astype(int), :4]
        dt = np.abs(offsets[:, 0])
        return np.asarray(rows[~rejected | ((dt > 0.0) & self._is_drivable(offsets[:, 2:], dt))])

    def _is_drivable(self, steps: Array, dt: Array) -> Array:
        """Tell for each step (n, 2) whether the robot could make it, at twice its top speed."""
        return np.asarray(np.hypot(*steps.T) <= 2.0 * self._top_speed * dt + POSITION_NOISE_M)


def _local_trace(odometry: _Samples, t: Array, later: Array, answers: Array) -> Trace | None:
    newest = odometry.newest(t)
    known = odometry.known(t, newest) & odometry.known(later, newest)
    today, arc = odometry.track.poses[newest], odometry.extrapolated(t, newest)
    return _trace(t, later, odometry.track.at, known, today, arc, answers)


def _map_trace(
    odometry: _Samples, poses: _Samples, t: Array, later: Array, answers: Array
) -> Trace | None:
    """Today's pose is TF's: the localiser's last correction, composed with the newest odometry."""
    wheels, newest = odometry.track, odometry.newest(t)
    # A correction can be computed once the odometry has reached its pose's stamp.
    reached = wheels.t.searchsorted(poses.stamps - 0.5 * MAX_SKEW).clip(max=len(wheels.t) - 1)
    latest = poses.newest(t, np.maximum(poses.arrivals, odometry.arrivals[reached]))
    corrections = compose(poses.track.poses, inverse(wheels.at(poses.stamps)))[latest]
    known = poses.stamps[latest] >= wheels.t[0]
    for when in t, later:
        known &= poses.known(when, latest, across_gaps=True) & odometry.known(when, newest)
    today = compose(corrections, wheels.poses[newest])
    arc = compose(corrections, odometry.extrapolated(t, newest))
    return _trace(t, later, poses.track.along(wheels).at, known, today, arc, answers)


def _trace(
    t: Array,
    later: Array,
    truth_at: Callable[[Array], Array],
    known: Array,
    today: Array,
    arc: Array,
    answers: Array,
) -> Trace | None:
    if known.sum() < 2:
        return None
    answered = ~np.isnan(answers[:, 0])
    last = np.maximum.accumulate(np.where(answered, np.arange(len(t)), -1))
    held = np.where(last[:, None] >= 0, answers[last], today)
    poses = {'today': today[known], 'arc': arc[known], 'with_node': held[known]}
    return Trace(t[known], truth_at(t[known]), poses, answered[known], truth_at(later[known]))
