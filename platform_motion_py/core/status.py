"""Reports the state of the inputs, the findings, and how well prediction is going."""

import math

from .checker import course_finding
from .checks.alignment import mounting_finding
from .config.limits import Limits
from .diagnostics.catalogue import Finding
from .math.geometry import Pose
from .model.base_model import BaseModel, Drive
from .pipeline import Pipeline
from .results import Status, Stream
from .streams.clocks import LOCALISER

MAX_DEAD_TIME_ERROR_S = 0.06  # with a larger standard error, it is not worth reporting


def status(pipeline: Pipeline, problem: Finding | None, now: float) -> Status:
    """Return the status at a time, given why nothing can be predicted then."""
    learned, track, settings = pipeline.learned, pipeline.odometry.track, pipeline.settings
    own, ins = track.timing, pipeline.ins if pipeline.ins_leads else None
    timings = pipeline.localiser.track.timing, own, pipeline.commands.timing, pipeline.imu.timing
    streams = {}
    for timing in (*timings, *(ins.timings.values() if ins else ())):
        if (age := now - timing.newest) < math.inf:
            flowing = timing.period and age < settings.odom_timeout + 3.0 * timing.period
            streams[timing.stream] = Stream(age, 1.0 / timing.period if flowing else 0.0)
    counts, advice = dict(pipeline.faults.counts), dict(pipeline.faults.advice)
    if not problem and (silence := own.overdue(now)):
        overdue = Finding('overdue', own.stream, {'silence': silence})
        counts[overdue.key] = round(silence / max(own.period, 1e-3))  # the missing messages
        advice[overdue.key] = overdue.text
    base = base_model(pipeline)
    delay, lag = _response(base.drive) if base else (None, None)
    offsets = pipeline.clocks.offsets.items()
    return Status(
        problem=problem and _text([problem, (ins and ins.refusal) or track.refusal]),
        age=streams[own.stream].age if track.newest else None,
        rate=0.0 if problem else streams[own.stream].rate,
        counts=counts,
        advice=advice,
        disagreement=disagreement(pipeline),
        exceeded=dict(learned.envelope.exceeded),
        contradicted=learned.envelope.contradicted,
        accuracy=learned.odometry.errors.accuracy,
        map_accuracy=learned.localiser.errors.accuracy,
        command_delay=delay,
        command_lag=lag,
        command_timeout=pipeline.checker.timeout.timeout,
        origin=track.projector.origin,
        base_model=base,
        learning=settings.model == 'adaptive' and learned.odometry.model.learning,
        streams=streams,
        clock_offsets={'pose' if name == LOCALISER else name: ahead for name, ahead in offsets},
        pose_lag=learned.alignment.lag,
        pose_mounting=_mounting(pipeline),
        wheelbase=None if settings.wheelbase else learned.steering.wheelbase or None,
    )


def disagreement(pipeline: Pipeline) -> str | None:
    """Return the text of the findings in which sources disagree. A fault hides those it causes."""
    learned, track = pipeline.learned, pipeline.odometry.track
    if outvoted := learned.odometry.gyro.outvoted(track.timing.stream):
        return outvoted.text
    own = course_finding(track, learned, pipeline.settings) or learned.rates.finding
    frame = learned.heading.finding or learned.alignment.frame_finding
    if not own and not frame and (mounting := _mounting(pipeline)):
        frame = mounting_finding(mounting)
    timing = None if pipeline.clocks.suspect else learned.alignment.lag_finding
    # The gyro is judged by the best poses that there are, since slipping wheels are not its fault.
    judge = learned.localiser if pipeline.localiser.track.newest else learned.odometry
    return _text([own, frame, timing, None if frame or timing else judge.gyro.finding]) or None


def base_model(pipeline: Pipeline) -> BaseModel | None:
    """Return the physical parameters, if the model that is in use fits them."""
    if pipeline.settings.model != 'adaptive':
        return None
    ground = pipeline.learned.localiser.model
    known = pipeline.localiser.track.newest or not ground.learning
    wheels = ground.physical.identified if known else None
    return BaseModel(pipeline.learned.odometry.model.physical.identified, wheels)


def learned_limits(pipeline: Pipeline) -> Limits:
    """Return the limits as measured, and as configured where no motion has shown one."""
    learned = pipeline.learned
    return learned.measured.limits(learned.envelope, learned.odometry.model)


def _text(findings: list[Finding | None]) -> str:
    return '; '.join(finding.text for finding in findings if finding)


def _mounting(pipeline: Pipeline) -> Pose | None:
    alone = pipeline.settings.input == 'pose'
    return (pipeline.learned.course if alone else pipeline.learned.alignment).mounting


def _response(drive: Drive) -> tuple[float | None, float | None]:
    """Return the dead time, and the axes' mean lag, weighted by how well each is known."""
    if drive.dead_time.error > MAX_DEAD_TIME_ERROR_S:
        return None, None
    total = weights = 0.0
    for lag, error in drive.x.lag, drive.y.lag, drive.theta.lag:
        weight = 1.0 / (error**2 + 0.02**2) if error < 2.0 * MAX_DEAD_TIME_ERROR_S else 1e-9
        total, weights = total + weight * lag, weights + weight
    return drive.dead_time.value, total / weights
