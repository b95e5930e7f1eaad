"""An evaluation as lines and tables, for the terminal and the report."""

import textwrap
from typing import Any

from ..evaluate import Evaluation
from .verdict import Verdict

TRACE_LABELS = {'today': 'today', 'arc': 'a plain arc', 'with_node': 'with the node'}

Table = list[list[str]]  # whose first row is the header


def verdict_table(verdict: Verdict) -> Table:
    """Return the errors that the verdict rests on."""
    return [[verdict.caption, 'position (mm)', 'yaw (mrad)']] + [
        [label, *(f'{error * 1e3:.1f}' for error in verdict.trace.rms(name))]
        for name, label in TRACE_LABELS.items()
    ]


def injected_table(document: dict[str, Any]) -> Table:
    """Return each method's errors at each injected latency."""
    keys = 'position_rms_m', 'position_p95_m', 'yaw_rms_rad', 'yaw_p95_rad'
    return [['method', 'latency (s)', 'position RMS (mm)', '95 %', 'yaw RMS (mrad)', '95 %']] + [
        [label(row['method']), f'{row["latency_s"]:g}', *(f'{row[k] * 1e3:.2f}' for k in keys)]
        for row in document['errors']
    ]


def facts(document: dict[str, Any]) -> list[tuple[str, str]]:
    """Return (label, text) pairs that describe the recording."""
    recording = document['recording']
    names = ['odometry', 'commands', *(name for name in ('pose', 'imu') if recording[name])]
    lines = [(name, _stream(recording[name])) for name in names]
    if (delay := recording.get('command_delay_s')) is not None:
        lines.append(('command delay', f'{delay:.3f} s'))
    faults = [f'{count} x {reason}' for reason, count in sorted(recording['faults'].items())]
    lines += [('faults', fault) for fault in faults or ['none']]
    return lines + [('warning', warning) for warning in recording['warnings']]


def label(method: str) -> str:
    """Return a method's name for people. The models keep the spelling of the parameter."""
    return {'no_prediction': 'no prediction', 'straight_step': 'straight step'}.get(method, method)


def text(evaluation: Evaluation) -> str:
    """Return the whole evaluation for a terminal."""
    document = evaluation.document
    headline, *details = (
        textwrap.fill(sentence, 99, break_long_words=False, break_on_hyphens=False)
        for sentence in document['verdict']['sentences']
    )
    blocks = [
        [headline],
        [f'    {line}' for line in aligned(verdict_table(evaluation.verdict))],
        details,
        [f'    {document["verdict"]["launch"]}'],
        [f'{name:14} {value}' for name, value in facts(document)],
    ]
    blocks += [aligned(injected_table(document))] if evaluation.injected else []
    return '\n\n'.join('\n'.join(block) for block in blocks)


def aligned(table: Table) -> list[str]:
    """Return a table's lines, with the first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        '   '.join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
    ]


def _stream(stream: dict[str, Any] | None) -> str:
    if stream is None:
        return 'none'
    return (
        '{messages} messages in {duration_s:.1f} s, rate {rate_hz:.1f} Hz, gaps: {gaps}, '
        'longest interval {longest_interval_s:.3f} s'
    ).format(**stream)
