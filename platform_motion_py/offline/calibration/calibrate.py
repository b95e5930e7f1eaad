"""Finds the parameters that a recording shows, and checks that they predict it no worse."""

import contextlib
import dataclasses
import math

import numpy as np

from ...core import Limits, Predictor, Twist
from ...core.diagnostics.faults import BadInput
from ...core.math.history import Array
from ...core.streams.commands import Steering, checked, target
from ..analysis.injected import outcomes
from ..analysis.recommendation import MAX_LOSS
from ..analysis.replay import Setup
from ..analysis.scoring import Track, predict_from_samples, statistics
from ..recording import ASSUMED_LATENCY_S
from .identification import AxisFit, Measured, identify

LATENCIES_S = 0.2, 0.5  # at which the result is checked
LOWER_BOUND = '; the most that was seen, so the limit may be higher'


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """One parameter. Without a value, the recording gave no ground to change it."""

    name: str
    value: float | None
    comment: str


@dataclasses.dataclass(frozen=True, slots=True)
class Calibration:
    """The parameters found, and the model's RMS errors (latency, position or yaw)."""

    fits: list[AxisFit]  # of x, y and theta
    dead_time: Measured | None
    entries: list[Entry]
    setup: Setup  # with those parameters
    before: Array
    after: Array


def calibrate(setup: Setup) -> Calibration:
    """Find the limits and the delay, and keep of them what leaves the prediction no worse."""
    alone = setup.only(setup.recording.lead, 'cmd')
    before, (fits, dead_time) = _score(alone), measure(setup)
    entries = _entries(fits, dead_time, commanded='cmd' in setup.recording.streams)
    entries = [_unless_tighter(entry, setup.limits) for entry in entries]
    after = _score(_with(alone, entries))

    def loss(errors: Array) -> float:
        return float(np.max(errors / (before + 1e-9)))

    # The best fit of a ramp is not always the best predictor, if the base does not follow one.
    for suffixes in ('_lim_theta',), ('_lim_x', '_lim_y'), ('_x', '_y', '_xy'), ('delay',), ('',):
        if loss(after) <= MAX_LOSS:
            break
        fewer = [_withdrawn(e) if e.name.endswith(suffixes) else e for e in entries]
        if loss(errors := _score(_with(alone, fewer))) < loss(after):
            entries, after = fewer, errors
    return Calibration(fits, dead_time, entries, _with(setup, entries), before, after)


def measure(setup: Setup) -> tuple[list[AxisFit], Measured | None]:
    """Return the fit of x, y and theta, and the dead time."""
    # Limits are in the odometry's terms, whatever a localiser makes of the motion.
    alone = setup.only(setup.recording.lead, 'cmd')
    replay = alone.with_models(0.0, ['constant_twist'])
    track, _ = predict_from_samples(replay, [0.0], math.inf)
    alone = alone.updated(
        {'wheelbase': alone.settings.wheelbase or replay.status.wheelbase or 0.0}
    )
    return identify(alone, track, *_commands(alone, track))


def trained(setup: Setup) -> Predictor:
    """Return a predictor whose adaptive model has learned from a pass over the recording."""
    latency = setup.recording.usual_latency or ASSUMED_LATENCY_S
    replay = setup.updated({'model': 'adaptive'}).replay(latency)
    for _ in replay.deliveries():
        pass
    return replay.predictor


def _with(setup: Setup, entries: list[Entry]) -> Setup:
    values = {entry.name: entry.value for entry in entries if entry.value is not None}
    delay = values.pop('command_delay', setup.settings.command_delay)
    settings = setup.settings.updated({'command_delay': delay})
    return dataclasses.replace(setup, settings=settings, limits=setup.limits.updated(values))


def _score(setup: Setup) -> Array:
    """Return the RMS errors of the model in the settings, as (latency, position or yaw)."""
    model, rows = setup.settings.model, []
    for outcome in outcomes(setup, LATENCIES_S, [model]).values():
        figures = statistics(outcome.errors[model])
        rows.append((figures['position_rms_m'], figures['yaw_rms_rad']))
    return np.array(rows)


def _commands(setup: Setup, track: Track) -> tuple[Array, Array]:
    """Return the times of the valid commands on the track's clock, and their twists.

    Where one timed out, a stop follows it.
    """
    rows, stream = [], setup.recording.streams.get('cmd')
    for stamp, row in zip(stream.stamps.tolist(), stream.rows, strict=True) if stream else ():
        given = stream and stream.convert(row.tolist())
        assert isinstance(given, Twist | Steering)
        with contextlib.suppress(BadInput):
            t = (stamp + setup.recording.shift - track.start) * 1e-9
            rows.append((t, *target(checked(given), None, setup.settings.wheelbase).twist))
    table = np.array(sorted(rows)).reshape(-1, 4)
    timeout = setup.settings.command_timeout or math.inf
    stops = table[np.diff(table[:, 0], append=math.inf) > timeout]
    stops[:, 0] += timeout
    stops[:, 1:] = 0.0
    table = np.vstack((table, stops))
    table = table[np.argsort(table[:, 0], kind='stable')]
    return table[:, 0], table[:, 1:]


def _entries(fits: list[AxisFit], delay: Measured | None, *, commanded: bool) -> list[Entry]:
    entries = []
    for axis, fit in zip(('x', 'y', 'theta'), fits, strict=True):
        unit = 'rad/s' if axis == 'theta' else 'm/s'
        low, high = fit.lowest, fit.highest
        if axis == 'theta':
            both = [m._replace(value=abs(m.value)) for m in (low, high) if m]
            entries.append(_entry('max_vel_theta', max(both, default=None), unit))
        else:
            entries += _entry(f'min_vel_{axis}', low, unit), _entry(f'max_vel_{axis}', high, unit)
        entries.append(_entry(f'acc_lim_{axis}', fit.acceleration, f'{unit}^2'))
        entries.append(_entry(f'decel_lim_{axis}', fit.deceleration, f'{unit}^2', sign=-1.0))
        if fit.gain and abs(fit.gain.value - 1.0) > max(0.1, 3.0 * fit.gain.error):
            note = (
                f'; this axis reaches {fit.gain.value:.2f} +- {fit.gain.error:.2g} '
                'of its command, which only adaptive learns'
            )
            entries[-3] = dataclasses.replace(entries[-3], comment=entries[-3].comment + note)
    x, y = ([abs(m.value) for m in (fit.lowest, fit.highest) if m] or [0.0] for fit in fits[:2])
    if any(f.lowest and f.highest and -f.lowest.value > 1.05 * f.highest.value for f in fits[:2]):
        # Left to follow the maximums, this limit would hold back a base that is faster in reverse.
        speed = round(math.hypot(max(x), max(y)), 3)
        entries.append(Entry('max_speed_xy', speed, 'm/s; the fastest of both axes together'))
    if delay is None:
        reason = 'no motion followed a change of command' if commanded else 'no commands'
        return [*entries, Entry('command_delay', None, f'not exercised: {reason}')]
    lags = [
        f'{fit.lag.value:.2f} +- {max(fit.lag.error, 0.01):.2f} s in {axis}'
        for axis, fit in zip(('x', 'y', 'theta'), fits, strict=True)
        if fit.lag
    ]
    comment = f'+- {delay.error:.3f} s; the lag that follows is {", ".join(lags)}'
    return [*entries, Entry('command_delay', round(delay.value, 3), comment)]


def _entry(name: str, measured: Measured | None, unit: str, sign: float = 1.0) -> Entry:
    if measured is None:
        return Entry(name, None, 'not exercised by the recording')
    caveat = '' if measured.reached else LOWER_BOUND
    value, error = float(f'{sign * measured.value:.3g}'), float(f'{measured.error:.2g}')
    return Entry(name, value, f'+- {np.format_float_positional(error, trim="0")} {unit}{caveat}')


def _unless_tighter(entry: Entry, limits: Limits) -> Entry:
    """Leave a rate alone if the recording only shows that the robot manages less than it."""
    if entry.value is None or '_lim_' not in entry.name or LOWER_BOUND not in entry.comment:
        return entry
    if abs(entry.value) > abs(getattr(limits.resolved(), entry.name)):
        return entry
    return Entry(entry.name, None, f'{entry.value:g} {entry.comment}')


def _withdrawn(entry: Entry) -> Entry:
    if entry.value is None:
        return entry
    measured = f'{entry.value:g} {entry.comment.partition(";")[0]}'
    return Entry(entry.name, None, f'measured {measured}, but prediction did worse with that')
