"""The `evaluate` command's work: a verdict, and on request the details."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.streams.timing import gap_limit
from .analysis.injected import Outcome, outcomes
from .analysis.recommendation import Recommendation, recommend
from .analysis.replay import Setup
from .analysis.scoring import statistics
from .recording import LABELS, Stream
from .report.launch_line import launch_line
from .report.verdict import Verdict, judge

DEFAULT_LATENCIES_S = 0.05, 0.1, 0.2, 0.5


class Evaluation(NamedTuple):
    """What `evaluate` found. Without the details, `injected` is empty."""

    latency: float  # s; the recorded one, or that which was assumed
    verdict: Verdict
    injected: dict[float, Outcome]
    document: dict[str, Any]  # all of it, as --json prints it


def evaluate(
    setup: Setup,
    tolerance: float,
    launch_arguments: Mapping[str, object] | None = None,
    latencies: Sequence[float] = (),
    models: Sequence[str] = (),
) -> Evaluation:
    """Judge the node on a recording. With `models`, also compare those at injected latencies."""
    usual = setup.recording.usual_latency
    listed = sorted({*latencies} or {*DEFAULT_LATENCIES_S, usual})
    latency = min(listed, key=lambda each: abs(each - usual))
    recommended = recommend(setup, latency)
    verdict = judge(recommended, setup.recording, latency, tolerance)
    injected = outcomes(setup, listed, models) if models else {}
    document = {
        'recording': _describe(setup, recommended) | (_response(setup) if models else {}),
        'errors': [
            {'latency_s': each, 'method': method, **statistics(rows)}
            for each, outcome in injected.items()
            for method, rows in outcome.errors.items()
        ],
        'verdict': verdict.document | {'launch': launch_line(recommended, launch_arguments or {})},
    }
    return Evaluation(latency, verdict, injected, document)


def _describe(setup: Setup, recommended: Recommendation) -> dict[str, Any]:
    recording, status = setup.recording, recommended.run.status
    return {
        **{label: _describe_stream(recording.streams.get(name)) for name, label in LABELS.items()},
        'latency_s': _describe_latency(recording.streams[recording.late]),
        'faults': status.counts,
        'advised_lookahead_s': status.advised_lookahead,
        'warnings': recommended.run.warnings,
        'unused_topics': [f'--{name}-topic {topic}' for name, topic in recording.unused],
    }


def _response(setup: Setup) -> dict[str, float | None]:
    """Return the dead time and the lag from `calibrate`'s fit, which is finer than the node's."""
    from .calibration.calibrate import measure

    if 'cmd' not in setup.recording.streams:
        return {'command_delay_s': None, 'command_lag_s': None}
    fits, delay = measure(setup)
    lags = [fit.lag.value for fit in fits if fit.lag]
    return {
        'command_delay_s': delay and round(delay.value, 3),
        'command_lag_s': delay and float(np.mean(lags)),
    }


def _describe_latency(stream: Stream) -> dict[str, float] | None:
    if stream.latencies is None:
        return None
    median, high = np.percentile(stream.latencies, (50, 95)).tolist()
    return {'median': median, 'p95': high}


def _describe_stream(stream: Stream | None) -> dict[str, Any] | None:
    intervals = np.diff(stream.stamps if stream else []) * 1e-9
    intervals = intervals[intervals > 0.0]
    if not stream or not len(intervals):
        return None
    gaps = intervals > gap_limit(float(np.median(intervals)))
    return {
        'messages': len(stream.stamps),
        'duration_s': float(intervals.sum()),
        'rate_hz': float(1.0 / intervals[~gaps].mean()),
        'gaps': int(gaps.sum()),
        'longest_interval_s': float(intervals.max()),
        'latency_s': _describe_latency(stream),
    }
