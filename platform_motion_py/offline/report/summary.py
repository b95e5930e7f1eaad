"""An evaluation's summary in words and as a table, for the terminal and the report."""

import textwrap
from typing import Any

COLUMNS = 'latency (s)', 'method', 'position RMS (mm)', '95 %', 'yaw RMS (mrad)', '95 %'


def facts(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Return (label, text) pairs that describe the recording."""
    recording = summary['recording']
    names = ['odometry', 'commands', *(name for name in ('pose', 'imu') if recording[name])]
    lines = [(name, _stream(recording[name])) for name in names]
    latency, delay = recording['latency_s'], recording['command_delay_s']
    measured = latency and '{median:.3f} s median, {p95:.3f} s at 95 %'.format(**latency)
    lines.append(('latency', measured or 'not in the recording'))
    if delay is not None:
        lines.append(('command delay', f'{delay:.3f} s'))
    faults = [f'{count} x {reason}' for reason, count in sorted(recording['faults'].items())]
    lines += [('faults', fault) for fault in faults or ['none']]
    return lines + [('warning', warning) for warning in recording['warnings']]


def table(summary: dict[str, Any]) -> list[list[str]]:
    """Return the errors as cells under COLUMNS."""
    keys = 'position_rms_m', 'position_p95_m', 'yaw_rms_rad', 'yaw_p95_rad'
    return [
        [f'{row["latency_s"]:g}', label(row['method']), *(f'{row[k] * 1e3:.2f}' for k in keys)]
        for row in summary['errors']
    ]


def label(method: str) -> str:
    """Return a method's name for people. The models keep the spelling of the parameter."""
    return {'no_prediction': 'no prediction', 'straight_step': 'straight step'}.get(method, method)


def text(summary: dict[str, Any]) -> str:
    """Return the whole summary for a terminal."""
    verdict = summary['verdict']
    lines = [
        textwrap.fill(sentence, 99, break_long_words=False, break_on_hyphens=False)
        for sentence in verdict['sentences']
    ]
    lines += ['', f'    {verdict["launch"]}', '']
    lines += [f'{name:14} {value}' for name, value in facts(summary)]
    layout, latency = '{:>11}  {:15}{:>18}{:>10}{:>17}{:>10}', None
    lines += ['', layout.format(*COLUMNS)]
    for cells in table(summary):
        lines += [''] * (latency not in (None, cells[0])) + [layout.format(*cells)]
        latency = cells[0]
    return '\n'.join(lines)


def _stream(stream: dict[str, Any] | None) -> str:
    if stream is None:
        return 'none'
    return (
        '{messages} messages in {duration_s:.1f} s, rate {rate_hz:.1f} Hz, gaps: {gaps}, '
        'longest interval {longest_interval_s:.3f} s'
    ).format(**stream)
