"""Turns what a recording shows into a commented ROS parameter file."""

import dataclasses
import json
import math
from typing import Any

import numpy as np

from ..core import Limits, Settings
from ..core.commands import MAX_COMMAND
from ..core.signal import Array
from .evaluation import Track, predict, statistics
from .identification import AxisFit, Measured, identify
from .recording import Recording
from .replay import Replay

LATENCIES = 0.2, 0.5  # s at which the kinematic model is checked


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """One parameter. Without a value, the recording gave no ground to change it."""

    name: str
    value: float | None
    comment: str


@dataclasses.dataclass(frozen=True, slots=True)
class Calibration:
    """The parameters found, and the kinematic model's RMS errors (latency, position or yaw)."""

    entries: list[Entry]
    before: Array
    after: Array


def calibrate(recording: Recording, settings: Settings, limits: Limits) -> Calibration:
    """Find the limits and delay, and keep of them what leaves `kinematic` no worse."""
    settings = settings.updated({'model': 'kinematic'})
    track, before = _score(recording, settings, limits, [])
    fits, delay = identify(track, *_commands(recording, track))
    entries = _entries(fits, delay, commanded=len(recording.commands) > 0)
    _, after = _score(recording, settings, limits, entries)

    def regret(errors: Array) -> float:
        return float(np.max(errors / (before + 1e-9)))

    # The best fit of a ramp is not always the best predictor, if the robot is no ramp.
    for suffixes in ('delay',), ('_lim_theta',), ('_lim_x', '_lim_y'), ('_x', '_y', '_xy'), ('',):
        if regret(after) <= 1.0:
            break
        fewer = [
            _withdrawn(entry) if entry.name.endswith(suffixes) else entry for entry in entries
        ]
        _, errors = _score(recording, settings, limits, fewer)
        if regret(errors) < regret(after):
            entries, after = fewer, errors
    return Calibration(entries, before, after)


def parameter_file(calibration: Calibration, source: str, kept: dict[str, Any]) -> str:
    """Return the YAML text. `kept` holds parameters that were given, to be carried over."""
    lines = [f'# Calibrated from the recording {json.dumps(source)}.', '#']
    lines += [f'# {line}' for line in comparison(calibration)]
    lines += ['/**:', '  ros__parameters:']
    kept = dict(kept)
    for entry in calibration.entries:
        value = kept.pop(entry.name, None)
        value = value if entry.value is None else entry.value
        setting = f'# {entry.name}:' if value is None else f'{entry.name}: {_yaml(value)}'
        lines.append(f'    {setting:26}  # {entry.comment}')
    # ROS refuses a file with no parameters at all, so there is always this one.
    kept.setdefault('model', Settings().model)
    lines += [f'    {name}: {_yaml(value)}' for name, value in kept.items()]
    return '\n'.join(lines) + '\n'


def comparison(calibration: Calibration) -> list[str]:
    """Return lines that show the kinematic model's error before and after."""
    return [
        f'kinematic RMS error at {latency:g} s: position {a[0]:.2f} mm before, {b[0]:.2f} after; '
        f'yaw {a[1]:.2f} mrad before, {b[1]:.2f} after'
        for latency, a, b in zip(
            LATENCIES, calibration.before * 1e3, calibration.after * 1e3, strict=True
        )
    ]


def _yaml(value: Any) -> str:
    if isinstance(value, float):
        return np.format_float_positional(value, trim='0')  # YAML 1.1 reads 1e-05 as text.
    if isinstance(value, tuple):
        return f'[{", ".join(map(_yaml, value))}]'
    return json.dumps(value)


def _score(
    recording: Recording, settings: Settings, limits: Limits, entries: list[Entry]
) -> tuple[Track, Array]:
    values = {entry.name: entry.value for entry in entries if entry.value is not None}
    settings = settings.updated(
        {'command_delay': values.pop('command_delay', settings.command_delay)}
    )
    rows = []
    for latency in LATENCIES:
        track, _, poses = predict(Replay.of(recording, latency, settings, limits.updated(values)))
        errors = statistics(track.errors_ahead(latency, poses))
        rows.append((errors['position_rms_m'], errors['yaw_rms_rad']))
    return track, np.array(rows)


def _commands(recording: Recording, track: Track) -> tuple[Array, Array]:
    """Return the sound commands and their times, on the track's clock."""
    sound = np.all(np.abs(recording.commands) <= MAX_COMMAND, axis=1)
    sent = (recording.command_stamps[sound] + recording.shift - track.start) * 1e-9
    order = np.argsort(sent, kind='stable')
    return sent[order], recording.commands[sound][order]


def _entries(fits: list[AxisFit], delay: float | None, *, commanded: bool) -> list[Entry]:
    entries = []
    for axis, fit in zip(('x', 'y', 'theta'), fits, strict=True):
        unit = 'rad/s' if axis == 'theta' else 'm/s'
        low, high = fit.lowest, fit.highest
        if axis == 'theta':
            both = [Measured(abs(m.value), m.reached) for m in (low, high) if m]
            entries.append(_entry('max_vel_theta', max(both, default=None), unit))
        else:
            entries += _entry(f'min_vel_{axis}', low, unit), _entry(f'max_vel_{axis}', high, unit)
        entries.append(_entry(f'acc_lim_{axis}', fit.acceleration, f'{unit}^2'))
        entries.append(_entry(f'decel_lim_{axis}', fit.deceleration, f'{unit}^2', sign=-1.0))
        if abs(fit.gain - 1.0) > 0.1:
            note = f'; this axis reaches {fit.gain:.2f} of its command, which only adaptive learns'
            entries[-3] = dataclasses.replace(entries[-3], comment=entries[-3].comment + note)
    x, y = ([abs(m.value) for m in (fit.lowest, fit.highest) if m] or [0.0] for fit in fits[:2])
    if any(f.lowest and f.highest and -f.lowest.value > 1.05 * f.highest.value for f in fits[:2]):
        # Left to follow the maximums, this limit would hold back a base that is faster in reverse.
        speed = round(math.hypot(max(x), max(y)), 3)
        entries.append(Entry('max_speed_xy', speed, 'm/s; the fastest of both axes together'))
    unknown = 'not exercised: ' + ('no motion followed a command' if commanded else 'no commands')
    value, comment = (None, unknown) if delay is None else (round(delay, 3), 's')
    return [*entries, Entry('command_delay', value, comment)]


def _entry(name: str, measured: Measured | None, unit: str, sign: float = 1.0) -> Entry:
    if measured is None:
        return Entry(name, None, 'not exercised by the recording')
    doubt = '' if measured.reached else '; seen, but not exercised to its limit: may be more'
    return Entry(name, float(f'{sign * measured.value:.3g}'), unit + doubt)


def _withdrawn(entry: Entry) -> Entry:
    if entry.value is None:
        return entry
    return Entry(entry.name, None, f'measured {entry.value:g}, but kinematic did worse with that')
