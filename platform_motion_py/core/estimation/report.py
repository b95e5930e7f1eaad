"""Puts the state of the inputs and the estimators into words and numbers for the user."""

from ..math.geometry import Pose
from ..model.base_model import BaseModel, Drive, Wheels
from ..streams.clocks import LOCALISER
from ..streams.ins import InsJoin
from ..streams.pose_input import PoseInput, mounting_advice
from ..streams.timeline import MAX_SKEW
from ..streams.track import Track
from .context import Context
from .localiser import Localiser
from .odometer import Odometer
from .results import Status, Stream

KNOWN = 0.06  # s; the standard error under which a dead time is worth reporting


def problem(track: Track, ins: InsJoin | None, timeout: float, now: float) -> str | None:
    """Say why nothing can be predicted from a track at the time `now`, if so."""
    name, age = track.stamps.stream, now - track.stamps.newest
    if ins and (missing := ins.missing(now, timeout)):
        said = f'the INS input is missing {" and ".join(missing)} (odom_timeout {timeout:g} s)'
    elif track.newest is None:
        said = f'no usable {name} has arrived'
    elif age > timeout + 1e-9:
        said = f'the {name} is stale: {age:.2f} s old, and odom_timeout is {timeout:g} s'
    elif age < -MAX_SKEW - 1e-9:
        said = f'the {name} is {-age:.2f} s ahead of the clock, which seems to have been set back'
    else:
        return None
    refusal = (ins and ins.refusal) or track.refusal
    return f'{said}; {refusal}' if refusal else said


def disagreement(
    context: Context, odometer: Odometer, localiser: Localiser, poses: PoseInput
) -> str | None:
    """Say what to check, while two sources disagree. A fault hides those that it would cause."""
    track, settings = odometer.track, context.settings
    if outvoted := odometer.vote.advice(track.stamps.stream):
        return outvoted
    own = track.advice(settings)
    frame = localiser.track.heading.advice or poses.geometry_advice
    if not own and not frame and (mounting := _mounting(context, odometer, poses)):
        frame = f'yaw and track disagree: {mounting_advice(mounting)}'
    timing = None if context.clocks.in_doubt else poses.timing_advice(settings)
    # The gyro is judged by the best poses that there are: wheels that slip are not its fault.
    judge = localiser.estimator if localiser.track.newest else odometer.estimator
    gyro = None if frame or timing else judge.gyro_check.advice
    return '; '.join(filter(None, (own, frame, timing, gyro))) or None


def status(
    context: Context,
    odometer: Odometer,
    localiser: Localiser,
    poses: PoseInput,
    ins: InsJoin | None,
    now: float,
) -> Status:
    """Report on the input, the faults in it, and how well prediction is going."""
    track, timeout = odometer.track, context.settings.odom_timeout
    own, why = track.stamps, problem(track, ins, timeout, now)
    heard = localiser.track.stamps, own, context.commands.stamps, context.gyro.stamps
    streams = {}
    for stamps in (*heard, *(ins.stamps.values() if ins else ())):
        if (age := now - stamps.newest) < float('inf'):
            flowing = stamps.interval and age < timeout + 3.0 * stamps.interval
            streams[stamps.stream] = Stream(age, 1.0 / stamps.interval if flowing else 0.0)
    sides = [odometer.estimator, *[localiser.estimator] * bool(localiser.track.newest)]
    base, offsets = base_model(odometer, localiser), context.clocks.offsets
    delay, lag = _response(base.drive) if base else (None, None)
    counts, advice = dict(context.faults.counts), dict(context.faults.advice)
    if not why and (silence := own.overdue(now)):
        reason = f'{own.stream} overdue'
        counts[reason] = round(silence / max(own.interval, 1e-3))  # the messages that are missing
        advice[reason] = (
            f'the {own.stream} is overdue: none has come for {silence:.1f} s, and the robot may '
            'have stopped unseen; check the link and the driver'
        )
    return Status(
        problem=why,
        age=streams[own.stream].age if track.newest else None,
        rate=0.0 if why else streams[own.stream].rate,
        counts=counts,
        advice=advice,
        disagreement=disagreement(context, odometer, localiser, poses),
        exceeded=dict(context.envelope.exceeded),
        contradicted=context.envelope.contradicted,
        accuracy=odometer.estimator.scorecard.accuracy,
        command_delay=delay,
        origin=track.projector.origin,
        command_lag=lag,
        base_model=base,
        learning=any(side.model.learning for side in sides),
        streams=streams,
        map_accuracy=localiser.estimator.scorecard.accuracy,
        clock_offsets={'pose' if k == LOCALISER else k: ahead for k, ahead in offsets.items()},
        command_timeout=odometer.holding.timeout,
        pose_lag=poses.check.lag,
        pose_mounting=_mounting(context, odometer, poses),
    )


def base_model(odometer: Odometer, localiser: Localiser) -> BaseModel | None:
    """Return the physical numbers, if the model that is on fits them."""
    drive, wheels = odometer.estimator.model.identified, localiser.estimator.model.identified
    if not isinstance(drive, Drive):
        return None
    localised = localiser.track.newest or not localiser.estimator.model.learning
    return BaseModel(drive, wheels if localised and isinstance(wheels, Wheels) else None)


def _response(drive: Drive) -> tuple[float | None, float | None]:
    """Return the dead time and the lag, once they are known. Each axis counts as far as it is."""
    if drive.dead_time.error > KNOWN:
        return None, None
    lags = [axis.lag for axis in (drive.x, drive.y, drive.theta)]
    weights = [1.0 / (lag.error**2 + 0.02**2) * (lag.error < 2.0 * KNOWN) + 1e-9 for lag in lags]
    return drive.dead_time.value, sum(
        w * lag.value for w, lag in zip(weights, lags, strict=True)
    ) / sum(weights)


def _mounting(context: Context, odometer: Odometer, poses: PoseInput) -> Pose | None:
    if context.settings.input == 'pose':
        return odometer.track.course.mounting
    return poses.check.fit and poses.check.fit.mounting
