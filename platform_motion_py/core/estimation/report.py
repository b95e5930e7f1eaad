"""Puts the state of the inputs and the estimators into words and numbers for the user."""

from ..inputs.ins import InsJoin
from ..inputs.stamps import MAX_SKEW
from .estimator import Estimator
from .results import Status, Stream
from .surroundings import Surroundings


def problem(
    around: Surroundings, odometry: Estimator, ins: InsJoin | None, now: float
) -> str | None:
    """Say why nothing can be predicted at the time `now`, if so."""
    track, timeout = odometry.track, around.settings.odom_timeout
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


def disagreement(odometry: Estimator, localiser: Estimator) -> str | None:
    """Say what to check, while the twist or the gyro does not explain the poses."""
    # The gyro is judged by the best poses that there are: wheels that slip are not its fault.
    judge = localiser if localiser.track.newest else odometry
    return '; '.join(filter(None, (odometry.twist_advice, judge.gyro_advice))) or None


def status(
    around: Surroundings,
    odometry: Estimator,
    localiser: Estimator,
    ins: InsJoin | None,
    now: float,
) -> Status:
    """Report on the input, the faults in it, and how well prediction is going."""
    own, why = odometry.track.stamps, problem(around, odometry, ins, now)
    heard = localiser.track.stamps, own, around.command_stamps, around.gyro.stamps
    streams = {}
    for stamps in (*heard, *(ins.stamps.values() if ins else ())):
        if (age := now - stamps.newest) < float('inf'):
            flowing = (
                stamps.interval and age < around.settings.odom_timeout + 3.0 * stamps.interval
            )
            streams[stamps.stream] = Stream(age, 1.0 / stamps.interval if flowing else 0.0)
    estimators = [odometry, localiser] if localiser.track.newest else [odometry]
    response = odometry.model.response
    return Status(
        problem=why,
        age=streams[own.stream].age if odometry.track.newest else None,
        rate=0.0 if why else streams[own.stream].rate,
        counts=dict(around.faults.counts),
        advice=dict(around.faults.advice),
        disagreement=disagreement(odometry, localiser),
        exceeded=dict(around.envelope.exceeded),
        accuracy=odometry.ledger.accuracy,
        command_delay=response and response.dead_time,
        origin=odometry.track.projector.origin,
        command_lag=response and response.lag,
        learning=any(each.model.learning for each in estimators),
        streams=streams,
        map_accuracy=localiser.ledger.accuracy,
    )
