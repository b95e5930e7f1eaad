"""The way of each input through the stages: stream, checks, learning, and scoring.

A `Pipeline` owns all the state that holds a time, so a jump of the clock replaces it whole.
"""

import dataclasses
import math
from typing import Any

from .adapters.frames import is_base
from .adapters.message import NOT_AVAILABLE, PlatformMotionMessage, plain_copy, stamp_of
from .adapters.planar import heading_from_orientation, moved_to, pose_only
from .checks.commands import CommandTracking, GainCheck, Response, TimeoutCheck
from .checks.lag import LAGS
from .checks.windows import Window, Windows
from .config.settings import Settings
from .diagnostics.catalogue import Finding
from .diagnostics.faults import BadInput, Faults
from .fusion.corrections import Corrections
from .fusion.map_anchor import MapAnchor
from .math.geodesy import Fix
from .math.geometry import compose, frame_offset, wrap
from .model.envelope import Envelope
from .model.forecast import Trajectory, forecast
from .model.inputs import PredictionInputs
from .model.physical_models import AXES
from .model.scoring import Scorer
from .model.training import Trainer
from .results import Prediction
from .state import LearnedState, TrackState
from .streams.clocks import LOCALISER, MAX_POSE_AGE_S, Clocks
from .streams.commands import Command, Commands
from .streams.dead_reckoning import DeadReckoning
from .streams.imu import Imu
from .streams.ins import InsJoin
from .streams.sample import interpolate
from .streams.timeline import Timeline
from .streams.track import AS_REPORTED, Track

JOB_PERIOD_S = 0.0125  # one job of learning is done for each such time between two samples
ALIGNMENT_BATCH_S = 2.0
MAX_RESUME_STEP = 1.0  # m or rad; odometry that is further off after a clock jump is a new run
BRAKING_REACTION_S = 0.4  # after a command, in which braking may still be its doing


@dataclasses.dataclass
class Lane:
    """One track, with what has been learned from it and the buffers that feed that."""

    track: Track
    state: TrackState[Any]

    def __post_init__(self) -> None:
        """Start with empty buffers."""
        self.windows, self.trainer, self.scorer = Windows(), Trainer(self.state.model), Scorer()


class Pipeline:
    """Takes the inputs as they arrive. Each `add_` method returns whether its input was used."""

    def __init__(
        self,
        settings: Settings,
        learned: LearnedState,
        faults: Faults,
        now: int | None,
        origin: Fix | None = None,
    ) -> None:
        """Start with no input. `now` is given if this replaces a pipeline after a clock jump."""
        self.settings, self.faults, self.timeline = settings, faults, Timeline()
        self.learning = True  # whether the adaptive model is trained
        self.clocks = Clocks(faults, self.timeline, after_jump=now is not None)
        self.commands = Commands(faults, self.timeline, learned.envelope.presumed)
        self.imu = Imu(faults, self.timeline)
        self.ins: InsJoin | None = None
        self.ins_leads = False  # whether the INS is what feeds the odometry's track
        stream = 'pose' if settings.input == 'pose' else 'odometry'
        self.odometry = Lane(Track(stream, faults, self.timeline, origin=origin), learned.odometry)
        self.localiser = Lane(
            Track('pose', faults, self.timeline, localiser=True), learned.localiser
        )
        self.tracking, self.timeout = CommandTracking(), TimeoutCheck()
        self.anchor = MapAnchor(self.localiser.track, self.odometry.track)
        self.before_jump: Prediction | None = None  # the last answer, until the odometry resumes
        self._unaligned: list[
            Window
        ] = []  # of the poses, until the other sensors have passed them
        self._initial_command_known = False
        self._gains = GainCheck()
        self._odometry_suspect = False  # whether a check has flagged it, as of its last window
        self._learned_pose = -math.inf  # the time of the last pose that was learned from
        self.use(learned)
        self.commands.set_timeout(settings.command_timeout)
        if now is not None:
            self.timeline.restart(now)

    def use(self, learned: LearnedState) -> None:
        """Go on with this learned state, or with the parts of it that were replaced."""
        if learned is not getattr(self, 'learned', None):
            self.corrections = Corrections(self.timeline, learned.scan)
        self.learned = learned
        if self.odometry.state is not learned.odometry:
            self.odometry = Lane(self.odometry.track, learned.odometry)
        if self.localiser.state is not learned.localiser:
            self.localiser = Lane(self.localiser.track, learned.localiser)
        self.odometry.track.calibration = learned.rates.calibration
        self.commands.set_limits(learned.envelope.presumed)
        if (
            wheelbase := self.settings.wheelbase or learned.steering.wheelbase
        ) != self.commands.wheelbase:
            self.commands.set_wheelbase(wheelbase)

    def add_odometry(self, message: PlatformMotionMessage) -> bool:
        """Add a message that holds the whole motion."""
        self.ins_leads = False
        moved_s = self.odometry.track.time_moved(message := plain_copy(message))
        stamp = self.clocks.restamp('odometry', stamp_of(message), self.settings, moved_s)
        return self._add_odometry(message, stamp)

    def add_pose(self, message: PlatformMotionMessage) -> bool:
        """Add a localiser's pose."""
        settings, alignment = self.settings, self.learned.alignment
        alone = settings.input == 'pose'
        stamp = self._restamp('pose' if alone else LOCALISER, message)
        if alignment.update_shift(settings):
            # The model has learned to reproduce the lag that is now taken out.
            (self.odometry if alone else self.localiser).track.restart()
            self._unaligned.clear()
            self._relearn(localiser=not alone)
        if alignment.shift:  # A pose with no stamp trails its arrival.
            now = self.timeline.now
            stamp = min((stamp or now) - round(alignment.shift * 1e6) * 1000, now)
        base = settings.base_frame or ('' if alone else self.odometry.track.message.child_frame_id)
        pose = pose_only(message, settings.pose_mounting, base)
        return (
            self._add_odometry(pose, stamp)
            if alone
            else self._add_map_pose(pose, stamp, aligned=True)
        )

    def add_correction(self, message: PlatformMotionMessage) -> bool:
        """Add a localiser's transform to the odometry's frame. Only a change counts as used."""
        frame, own = self.odometry.track.message.frame_id, bool(self.clocks.offsets)
        try:
            changed = self.corrections.add(plain_copy(message), frame, own_clock=own)
        except BadInput as fault:
            self.faults.drop('pose', fault)
            return False
        self._apply_correction()
        return changed

    def add_imu(self, message: PlatformMotionMessage) -> bool:
        """Add an IMU sample."""
        return self._add_imu(message, self._restamp('imu', message))

    def add_ins_part(self, part: PlatformMotionMessage) -> bool:
        """Add a fix, an orientation with rates, or a velocity."""
        stamp = self._restamp('INS input', part)
        ins = self.ins = self.ins or InsJoin(self.faults, self.timeline)
        self.ins_leads |= self.odometry.track.newest is None
        kind = ins.add(part := plain_copy(part), stamp, self.settings)
        if kind == 'imu' and part.rotation_rate.count(NOT_AVAILABLE) < 3:
            self._add_imu(part, stamp)
        for message in ins.drain(self.settings):
            self.ins_leads |= self._add_odometry(message, stamp_of(message))
        return bool(kind)

    def add_command(self, command: Command, stamp: int) -> bool | None:
        """Add a command. Return None if it was dropped, and else whether it changes anything."""
        try:
            changed = self.commands.add(command, self.clocks.restamp_command(stamp, self.settings))
        except BadInput as fault:
            self.faults.drop('command', fault)
            return None
        self._assume_initial_command()
        return changed

    def inputs(self, lane: Lane) -> PredictionInputs:
        """Return what is known at the newest sample of a track, which must have one."""
        track = lane.track
        assert track.newest is not None
        return PredictionInputs(
            track.newest,
            track.history,
            track.timing.period,
            self.commands,
            self.settings.command_delay,
            self.learned.envelope,
            lane.state.gyro.gyro(self.imu),
            self.odometry.track.history if lane is self.localiser else None,
            self.tracking.obeyed or lane is self.localiser,
        )

    def course_finding(self) -> Finding | None:
        """Return what the odometry's course shows to be wrong with its yaw."""
        track, learned = self.odometry.track, self.learned
        return track.newest and learned.course.finding(
            track.timing.stream, track.newest.reading, learned.rates, self.settings
        )

    def _restamp(self, stream: str, message: PlatformMotionMessage) -> int:
        return self.clocks.restamp(stream, stamp_of(message), self.settings)

    def _add_odometry(self, message: PlatformMotionMessage, stamp: int) -> bool:
        track, settings = self.odometry.track, self.settings
        before = track.newest
        try:
            read = heading_from_orientation(message, settings)
            track.append(message, *track.read(read, stamp, settings, settings.odom_timeout))
        except BadInput as fault:
            track.refusal = self.faults.drop(track.timing.stream, fault)
            return False
        self._assume_initial_command()
        if window := self._next_window(self.odometry):
            self._check_odometry(window)
        continuous = (
            before is not None
            and track.newest is not None
            and before.segment == track.newest.segment
        )
        self._settle(self.odometry, continuous=continuous)
        inputs = self.inputs(self.odometry)
        self._check_commands(inputs)
        self._measure_envelope(inputs, continuous=continuous)
        self.learned.stops.observe(inputs, self.learned.odometry.model.physical)
        if self.learning:
            self.odometry.trainer.observe(inputs, self.tracking.overridden)
            for _ in range(1 + int(track.timing.period / JOB_PERIOD_S)):
                if not (self.odometry.trainer.work() or self.localiser.trainer.work()):
                    break
        if not continuous and len(track.history.items) > 1:
            self.anchor.observe_break(self.commands, self.learned.envelope.limits)
        self._resume_map_pose()
        self._apply_correction()
        self._advance_anchor()
        return True

    def _add_map_pose(
        self, message: PlatformMotionMessage, stamp: int, *, aligned: bool = False
    ) -> bool:
        track, wheels, learned = self.localiser.track, self.odometry.track.history, self.learned
        before, finding = track.newest, learned.heading.finding
        try:
            # The first pose may have been latched long ago, and is the best that there is.
            t, reading = track.read(
                message, stamp, self.settings, MAX_POSE_AGE_S if before else math.inf
            )
            if not before or t > before.t:
                reading = learned.heading.corrected(t, reading, wheels)
            track.append(
                message,
                t,
                reading,
                DeadReckoning(wheels, self.localiser.state.gyro.gyro(self.imu)),
            )
        except BadInput as fault:
            track.refusal = self.faults.drop('pose', fault)
            return False
        finally:
            if learned.heading.finding != finding:  # The earlier poses had the wrong yaw.
                track.restart()
                self._relearn(localiser=True)
        self.anchor.restart()
        self.before_jump = None
        if (window := self._next_window(self.localiser)) and aligned:
            self._check_alignment(window)
        self._settle(self.localiser, continuous=track.continuous)
        self._check_frames(message.child_frame_id, self.odometry.track.message.child_frame_id)
        self._learn_from_poses()
        self._advance_anchor()
        return True

    def _add_imu(self, message: PlatformMotionMessage, stamp: int) -> bool:
        try:
            self.imu.add(message, stamp, self.settings.odom_timeout)
        except BadInput as fault:
            self.faults.drop('imu', fault)
            return False
        if self.imu.up is not None:
            for lane in self.odometry, self.localiser:
                lane.state.gyro.observe_gravity(self.imu.up)
        return True

    def _assume_initial_command(self) -> None:
        """Take a base that moves before its first command arrives to have been commanded so."""
        sample = self.odometry.track.newest
        if not self._initial_command_known and sample and self.commands.history.times:
            self._initial_command_known = True
            self.commands.assume_initial(sample.twist)

    def _next_window(self, lane: Lane) -> Window | None:
        """Return a track's next window, after the checks that every track has."""
        delay = self.learned.odometry.model.physical.dead_time + 0.1  # and a usual lag
        window = lane.windows.next(lane.track.history, self.imu, self.commands, delay)
        if window and window.continuous:
            lane.state.gyro.observe(window)
            lane.state.slope.observe(window)
        return window

    def _check_odometry(self, window: Window) -> None:
        learned, track, settings = self.learned, self.odometry.track, self.settings
        if settings.input == 'pose' and self.imu.history.times:
            self._check_alignment(window)
        if not window.continuous:
            return
        learned.measured.observe(window, learned.odometry.model)
        believed = learned.rates.calibration is AS_REPORTED
        learned.rates.observe(window, track.gate, settings)
        learned.course.observe(window, track.gate.position.jumps.scale)
        self._odometry_suspect = bool(
            learned.rates.finding or learned.odometry.gyro.outvoted('') or self.course_finding()
        )
        if not settings.wheelbase and learned.steering.observe(window):
            learned.configure(['wheelbase'], settings.command_delay)
        if self.learning and not self._odometry_suspect:
            for axis, gain in self._gains.observe(window).items():
                if learned.odometry.model.physical.start_gain(axis, gain):
                    learned.configure([f'acc_lim_{AXES[axis]}'], settings.command_delay)
        if believed and learned.rates.finding:  # What was measured came from a misread twist.
            learned.envelope = Envelope(learned.envelope.configured)
            if learned.odometry.model.learning:
                self._relearn(localiser=False)
        self.use(learned)

    def _check_alignment(self, window: Window) -> None:
        """Fit the poses' windows in batches, once the other sensors cover all the lags."""
        windows, wheels = self._unaligned, self.odometry.track.history
        windows.append(window)
        if window.end.t - windows[0].start.t > ALIGNMENT_BATCH_S - LAGS[0]:
            covered = max(
                min([window.end.t, *wheels.times[-1:]]) + LAGS[0],
                window.end.t - 2.0 * ALIGNMENT_BATCH_S,
            )
            self._unaligned = [each for each in windows if each.end.t > covered]
            reference = wheels if self.settings.input != 'pose' else self.localiser.track.history
            self.learned.alignment.observe(
                [each for each in windows if each.end.t <= covered], reference, self.imu
            )

    def _check_commands(self, inputs: PredictionInputs) -> None:
        sample, commands, learned, settings = (
            inputs.anchor,
            self.commands,
            self.learned,
            self.settings,
        )
        if not commands.history.times or not self.tracking.is_due(sample.t):
            return
        if self._odometry_suspect:
            # Skip the command check while the odometry itself is flagged as faulty.
            self.tracking = CommandTracking()
            self.faults.withdraw('command not obeyed')
            return
        if settings.model == 'adaptive':
            response = learned.odometry.model.physical.response(inputs)
        else:
            response = Response(
                settings.command_delay, (1.0,) * 3, (0.0,) * 3, [*map(min, inputs.rates)]
            )
        if self.tracking.observe(sample, commands, response, learned.envelope.noises):
            self.faults.note('command not obeyed')
        t, resumed = sample.t - response.dead_time, self.odometry.track.timing.resumed
        if self.timeout.observe(t, sample.twist, commands, settings.command_timeout, resumed):
            shown = self.timeout.timeout
            commands.set_timeout(settings.command_timeout if shown is None else shown)
            if shown is None:
                self.faults.withdraw('command held past its timeout')
            else:
                self.faults.note('command held past its timeout', timeout=shown)
            if learned.odometry.model.learning:  # The little that it knows is from wrong commands.
                self._relearn(localiser=False)

    def _check_frames(self, pose: str, odometry: str) -> None:
        pose, odometry = pose.lstrip('/'), odometry.lstrip('/')
        if pose and odometry and pose != odometry and not (is_base(pose) and is_base(odometry)):
            settings = 'pose_mounting, or on /tf_static'
            self.faults.note(
                'doubted: frames differ', 'pose', one=pose, other=odometry, settings=settings
            )

    def _measure_envelope(self, inputs: PredictionInputs, *, continuous: bool) -> None:
        sample, envelope, commands = inputs.anchor, self.learned.envelope, self.commands
        if not continuous or envelope.is_due(sample.t):
            t = sample.t - inputs.command_delay
            commanded = commands.any_between(t - BRAKING_REACTION_S, t)
            asked = commands.history.value(t - 0.25 * BRAKING_REACTION_S) if commanded else None
            envelope.observe(sample, asked, continuous=continuous)
            commands.set_limits(envelope.presumed)

    def _settle(self, lane: Lane, *, continuous: bool) -> None:
        """Score the predictions that a new sample has caught up with."""
        track, sample = lane.track, lane.track.newest
        if not continuous or sample is None:  # Nothing can fairly settle them after a break.
            lane.scorer = Scorer()
            return
        lane.scorer.settle_covariance(
            sample, track.timing.period, track.resolution, lane.state.uncertainty
        )
        truth = (
            self.anchor.measured
            if lane is self.localiser
            else lambda t: interpolate(track.history, t)
        )
        lane.scorer.settle_accuracy(sample.t, truth, lane.state.errors)

    def _learn_from_poses(self) -> None:
        """Learn from the newest pose that cannot be replaced, and that the odometry has reached."""
        wheels, poses = self.odometry.track.history.times, self.localiser.track.history
        if not wheels or not self.learning:
            return
        index = min(poses.index(wheels[-1] + 0.1), len(poses.times) - 2)
        if index >= 0 and wheels[0] < poses.times[index] != self._learned_pose:
            self._learned_pose = poses.times[index]
            self.localiser.trainer.observe(
                self.inputs(self.localiser)._replace(anchor=poses.items[index + 1])
            )

    def _relearn(self, *, localiser: bool) -> None:
        """Discard what was learned from a track whose samples turn out to have been misread."""
        if localiser:
            self.learned.forget_localiser()
        else:
            self.learned.forget_odometry(self.settings.command_delay)
        self.use(self.learned)

    def _apply_correction(self) -> None:
        if pose := self.corrections.pose(self.odometry.track, self.imu):
            self._add_map_pose(pose_only(pose), stamp_of(pose))

    def _advance_anchor(self) -> None:
        if self.localiser.track.newest:
            self.anchor.advance(self.inputs(self.localiser), self._forecast_map)
            self.anchor.report(self.faults, self.timeline.arrival - self.corrections.received)

    def _forecast_map(self, inputs: PredictionInputs, until: float) -> Trajectory:
        return forecast(self.settings.model, self.localiser.state.model, inputs, until, until)

    def _resume_map_pose(self) -> None:
        """Place the odometry's first sample after a clock jump in the map, as before the jump."""
        last, sample, self.before_jump = self.before_jump, self.odometry.track.newest, None
        if not last or not sample or not (in_map := last.in_map):
            return
        step = (
            math.dist(sample.pose[:2], last.pose[:2]),
            abs(wrap(sample.pose.theta - last.pose.theta)),
        )
        if max(step) <= MAX_RESUME_STEP:
            pose, ambiguous = (
                compose(frame_offset(in_map.pose, last.pose), sample.pose),
                self.anchor.ambiguous,
            )
            message = moved_to(
                in_map.source, (*pose[:2], in_map.height), in_map.orientation(pose.theta)
            )
            if self._add_map_pose(message, self.timeline.stamp(sample.t)):
                xx, _, yy, theta, *_ = in_map.covariance
                self.anchor.restart((max(xx, yy), theta), ambiguous)
