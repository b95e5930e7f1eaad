"""The way of each input through the stages: stream, checks, learning and scoring.

A `Pipeline` owns all the state that holds a time, so a jump of the clock replaces it whole.
"""

import functools
import math

from .adapters.message import NOT_AVAILABLE, PlatformMotionMessage, plain_copy, stamp_of
from .adapters.planar import heading_from_orientation, moved_to, pose_only
from .checker import Checker
from .config.settings import Settings
from .diagnostics.faults import BadInput, Faults
from .fusion.corrections import Corrections
from .fusion.map_anchor import MapAnchor
from .lane import Lane
from .math.geodesy import Fix
from .math.geometry import compose, frame_offset, wrap
from .model.envelope import Envelope
from .model.forecast import Trajectory, forecast
from .model.inputs import PredictionInputs
from .results import Prediction
from .state import LearnedState
from .streams.clocks import LOCALISER, MAX_POSE_AGE_S, Clocks
from .streams.commands import Command, Commands
from .streams.dead_reckoning import DeadReckoning
from .streams.imu import Imu
from .streams.ins import InsJoin
from .streams.sample import interpolate
from .streams.timeline import Timeline
from .streams.track import Track

CHECK_PERIOD_S = 0.045  # the least time between checks against the commands and the limits
JOB_PERIOD_S = 0.0125  # one job of learning is done for each such time between two samples
IMU_WAIT_S = 2.0  # after the first input, by which an IMU would have started
MAX_RESUME_STEP = 1.0  # m or rad; odometry that is further off after a clock jump is a new run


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
        timeline = self.timeline = Timeline()
        self.settings, self.learned, self.faults = settings, learned, faults
        self.learning = True  # whether the adaptive model is trained
        self.clocks = Clocks(faults, timeline, after_jump=now is not None)
        self.commands = Commands(faults, timeline, learned.envelope.presumed)
        self.commands.set_timeout(settings.command_timeout)
        self.imu = Imu(faults, timeline)
        self.ins: InsJoin | None = None
        self.ins_leads = False  # whether the INS is what feeds the odometry's track
        stream = 'pose' if settings.input == 'pose' else 'odometry'
        self.odometry = Lane(Track(stream, faults, timeline, origin=origin), learned.odometry)
        self.localiser = Lane(Track('pose', faults, timeline, localiser=True), learned.localiser)
        self.checker = Checker(faults, self.commands, self.imu)
        self.corrections = Corrections(timeline, learned.scan)
        self.anchor = MapAnchor(self.localiser.track, self.odometry.track)
        self.before_jump: Prediction | None = None  # the last answer, until the odometry resumes
        self._initial_command_known = False
        self._checked = -math.inf  # the time of the last odometry sample that was checked
        self._learned_pose = -math.inf  # the time of the last pose that was learned from
        self.use(learned)
        if now is not None:
            timeline.restart(now)

    def use(self, learned: LearnedState) -> None:
        """Go on with this learned state, or with the parts of it that were replaced."""
        if learned is not self.learned:
            self.learned, self.corrections = learned, Corrections(self.timeline, learned.scan)
        if self.odometry.state is not learned.odometry:
            self.odometry = Lane(self.odometry.track, learned.odometry)
        if self.localiser.state is not learned.localiser:
            self.localiser = Lane(self.localiser.track, learned.localiser)
        self.odometry.track.calibration = learned.rates.calibration
        self.commands.set_limits(learned.envelope.presumed)
        wheelbase = self.settings.wheelbase or learned.steering.wheelbase
        if wheelbase != self.commands.wheelbase:
            self.commands.set_wheelbase(wheelbase)

    def add_odometry(self, message: PlatformMotionMessage) -> bool:
        """Add a message that holds the whole motion."""
        self.ins_leads = False
        moved_s = self.odometry.track.time_moved(message := plain_copy(message))
        stamp = self.clocks.restamp('odometry', stamp_of(message), self.settings, moved_s)
        return self.add_stamped(message, stamp)

    def add_stamped(self, message: PlatformMotionMessage, stamp: int) -> bool:
        """Add odometry that is stamped on our clock. The track takes ownership of `message`."""
        track, settings = self.odometry.track, self.settings
        try:
            read = heading_from_orientation(message, settings)
            track.append(message, *track.read(read, stamp, settings, settings.odom_timeout))
        except BadInput as fault:
            track.refusal = self.faults.drop(track.timing.stream, fault)
            return False
        self._assume_initial_command()
        self._check_window()
        self._check_sample()
        self.odometry.settle(functools.partial(interpolate, track.history))
        if self.learning:
            self._learn_from_odometry()
        if not track.continuous and len(track.history.items) > 1:
            self.anchor.observe_break(self.commands, self.learned.envelope.limits)
        if self.before_jump:
            self._resume_map_pose(self.before_jump)
        self._apply_correction()
        self._advance_anchor()
        return True

    def add_pose(self, message: PlatformMotionMessage) -> bool:
        """Add a localiser's pose."""
        settings, alignment, now = self.settings, self.learned.alignment, self.timeline.now
        alone = settings.input == 'pose'
        stamp = self.clocks.restamp('pose' if alone else LOCALISER, stamp_of(message), settings)
        testable = not alone or bool(self.imu.history.times) or self.timeline.arrival < IMU_WAIT_S
        if alignment.update_shift(settings, testable=testable):  # The model has learned that lag.
            self.checker.unaligned.clear()
            self._restart(self.odometry if alone else self.localiser)
        if alignment.shift:  # A pose with no stamp trails its arrival.
            stamp = min((stamp or now) - round(alignment.shift * 1e6) * 1000, now)
        base = settings.base_frame or ('' if alone else self.odometry.track.message.child_frame_id)
        pose = pose_only(message, settings.pose_mounting, base)
        if alone:
            return self.add_stamped(pose, stamp)
        return self._add_map_pose(pose, stamp, aligned=True)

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
        return self._add_imu(message, self.clocks.restamp('imu', stamp_of(message), self.settings))

    def add_ins_part(self, part: PlatformMotionMessage) -> bool:
        """Add a fix, an orientation with rates, or a velocity."""
        stamp = self.clocks.restamp('INS input', stamp_of(part), self.settings)
        ins = self.ins = self.ins or InsJoin(self.faults, self.timeline)
        self.ins_leads |= self.odometry.track.newest is None
        kind = ins.add(part := plain_copy(part), stamp, self.settings)
        if kind == 'imu' and part.rotation_rate.count(NOT_AVAILABLE) < 3:
            self._add_imu(part, stamp)
        for message in ins.drain(self.settings):
            self.ins_leads |= self.add_stamped(message, stamp_of(message))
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
            self.checker.tracking.obeyed or lane is self.localiser,
        )

    def _add_map_pose(
        self, message: PlatformMotionMessage, stamp: int, *, aligned: bool = False
    ) -> bool:
        track, wheels, heading = self.localiser.track, self.odometry.track, self.learned.heading
        before, finding = track.newest, heading.finding
        # The first pose may have been latched long ago, and is the best that there is.
        timeout = MAX_POSE_AGE_S if before else math.inf
        reckoning = DeadReckoning(wheels.history, self.localiser.state.gyro.gyro(self.imu))
        try:
            t, reading = track.read(message, stamp, self.settings, timeout)
            if not before or t > before.t:
                reading = heading.corrected(t, reading, wheels.history)
            track.append(message, t, reading, reckoning)
        except BadInput as fault:
            track.refusal = self.faults.drop('pose', fault)
            return False
        finally:
            if heading.finding != finding:  # The earlier poses had the wrong yaw.
                self._restart(self.localiser)
        self.anchor.restart()
        self.before_jump = None
        if (window := self.checker.next_window(self.localiser, self.learned)) and aligned:
            self.checker.check_alignment(window, wheels, self.learned)
        self.checker.check_frames(message.child_frame_id, wheels.message.child_frame_id)
        self.localiser.settle(self.anchor.measured)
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
            self.odometry.state.gyro.observe_gravity(self.imu.up)
            self.localiser.state.gyro.observe_gravity(self.imu.up)
        return True

    def _assume_initial_command(self) -> None:
        """Take a base that moves before its first command arrives to have been commanded so."""
        sample = self.odometry.track.newest
        if not self._initial_command_known and sample and self.commands.history.times:
            self._initial_command_known = True
            self.commands.assume_initial(sample.twist)

    def _check_window(self) -> None:
        """Check the odometry's latest window once it is complete, and act on the result."""
        checker, learned, settings = self.checker, self.learned, self.settings
        if window := checker.next_window(self.odometry, learned):
            if settings.input == 'pose' and self.imu.history.times:
                checker.check_alignment(window, self.localiser.track, learned)  # with no wheels
            if window.continuous:
                outdated = checker.check_odometry(window, self.odometry.track, learned, settings)
                if outdated.settings:
                    learned.configure(outdated.settings, settings.command_delay)
                if outdated.twist_misread:
                    learned.envelope = Envelope(learned.envelope.configured)
                    self._forget_if_young()
                self.use(learned)

    def _check_sample(self) -> None:
        """Compare the odometry's newest sample with the commands and with the limits."""
        track, checker, settings = self.odometry.track, self.checker, self.settings
        if track.continuous and 0.0 <= track.timing.newest - self._checked < CHECK_PERIOD_S:
            return
        self._checked, inputs = track.timing.newest, self.inputs(self.odometry)
        if self.commands.newest and checker.check_commands(self.odometry, inputs, settings):
            shown = checker.timeout.timeout
            self.commands.set_timeout(settings.command_timeout if shown is None else shown)
            self._forget_if_young()
        asked = self.commands.lately(inputs.anchor.t - inputs.command_delay)
        inputs.envelope.observe(inputs.anchor, asked, continuous=track.continuous)
        self.commands.set_limits(inputs.envelope.presumed)
        self.learned.stops.observe(inputs, self.odometry.state.model.physical)

    def _learn_from_odometry(self) -> None:
        inputs = self.inputs(self.odometry)
        self.odometry.trainer.observe(inputs, self.checker.tracking.overridden)
        for _ in range(1 + int(inputs.period / JOB_PERIOD_S)):
            if not (self.odometry.trainer.work() or self.localiser.trainer.work()):
                break

    def _learn_from_poses(self) -> None:
        """Learn from the newest pose that cannot be replaced and that the odometry has reached."""
        wheels, poses = self.odometry.track.history.times, self.localiser.track.history
        if not wheels or not self.learning:
            return
        index = min(poses.index(wheels[-1] + 0.1), len(poses.times) - 2)
        if index >= 0 and wheels[0] < poses.times[index] != self._learned_pose:
            self._learned_pose = poses.times[index]
            inputs = self.inputs(self.localiser)._replace(anchor=poses.items[index + 1])
            self.localiser.trainer.observe(inputs)

    def _restart(self, lane: Lane) -> None:
        """Start a track anew, and forget what was learned from it: its poses were misread."""
        lane.track.restart()
        if lane is self.odometry:
            self.learned.forget_odometry(self.settings.command_delay)
        else:
            self.learned.forget_localiser()
        self.use(self.learned)

    def _forget_if_young(self) -> None:
        """Forget a model that learned from misread input. An older one has outlived most of it."""
        if self.learned.odometry.model.learning:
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

    def _resume_map_pose(self, last: Prediction) -> None:
        """Place the odometry's first sample after a clock jump in the map, as before the jump."""
        sample, in_map, self.before_jump = self.odometry.track.newest, last.in_map, None
        if not sample or not in_map:
            return
        distance = math.dist(sample.pose[:2], last.pose[:2])
        if max(distance, abs(wrap(sample.pose.theta - last.pose.theta))) > MAX_RESUME_STEP:
            return
        x, y, theta = compose(frame_offset(in_map.pose, last.pose), sample.pose)
        message = moved_to(in_map.source, (x, y, in_map.height), in_map.orientation(theta))
        ambiguous = self.anchor.ambiguous
        if self._add_map_pose(message, self.timeline.stamp(sample.t)):
            xx, _, yy, yaw, *_ = in_map.covariance
            self.anchor.restart((max(xx, yy), yaw), ambiguous)
