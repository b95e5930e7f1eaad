"""Puts a recording's streams on one clock, with the node's own clock estimator."""

import dataclasses
import itertools
from collections.abc import Mapping

import numpy as np

from ..core import Settings
from ..core.diagnostics.faults import Faults
from ..core.fusion.corrections import PRESUMED_LATENCY_S
from ..core.streams.clocks import LOCALISER, MAX_LEAD_S, MAX_POSE_AGE_S, Clocks
from ..core.streams.timeline import LEAP, Timeline
from .recording import Recording, Stamps, Stream

MAX_CLOCK_DRIFT = 0.03  # s/s; stamps that drift faster against the recorder are simulated time
DRIFT_INTERVALS = 8  # parts of the recording, over which the median drift is taken


def synchronised(recording: Recording, settings: Settings) -> Recording:
    """Return a recording whose `stamps` are all on the clock of the odometry, or of a pose alone.

    Each stream's `latencies` are filled in, if its arrivals are known.
    """
    streams = {name: each.as_read() for name, each in recording.streams.items()}
    lead = streams[recording.lead]
    if lead.arrivals is None:
        return dataclasses.replace(recording, streams=streams)
    if (
        recording.clock == 'simulated'
        or abs(_clock_rate(lead.stamps, lead.arrivals) - 1.0) > MAX_CLOCK_DRIFT
    ):
        streams = {name: _in_simulated_time(each, lead) for name, each in streams.items()}
        return dataclasses.replace(recording, streams=streams, clock='simulated')
    converted, suspect = _restamped(streams, recording.lead, settings)
    if settings.stamp_clock != 'own' and (suspect or _is_foreign(streams, settings)):
        settings = settings.updated({'stamp_clock': 'own'})
        converted, _ = _restamped(streams, recording.lead, settings)
    offsets = lead.stamps - converted[recording.lead]
    for name, stream in streams.items():
        if stream.arrivals is not None:
            times = converted[name]
            if stream.corrections:  # Its stamps are dated ahead, so they give no latency.
                times = np.minimum(times, stream.arrivals - round(PRESUMED_LATENCY_S * 1e9))
            known = stream.stamped and not stream.corrections
            streams[name] = dataclasses.replace(
                stream,
                stamps=stream.stamps if stream is lead else _moved(times, lead.arrivals, offsets),
                given=stream.stamps,
                latencies=(stream.arrivals - times) * 1e-9 if known else None,
            )
    clock = 'own' if settings.stamp_clock == 'own' else 'shared'
    return dataclasses.replace(recording, streams=streams, clock=clock)


def without_clock_steps(recording: Recording) -> Recording:
    """Close up each step of the clock of over an hour, as when it is first set."""
    stamps = recording.streams[recording.lead].stamps
    order = np.argsort(stamps, kind='stable')
    gaps = np.diff(stamps[order])
    if not (gaps > LEAP).any():
        return recording
    parts = np.split(order, np.flatnonzero(gaps > LEAP) + 1)
    borders = np.array([(stamps[a[-1]] + stamps[b[0]]) // 2 for a, b in itertools.pairwise(parts)])
    shifts, end = np.zeros(len(parts), np.int64), None
    for i in np.argsort([part.min() for part in parts]):  # In the order recorded.
        first, last = stamps[parts[i][[0, -1]]].tolist()
        shifts[i] = 0 if end is None else end + int(np.median(gaps)) - first
        end = last + int(shifts[i])
    streams = {
        name: dataclasses.replace(s, stamps=s.stamps + shifts[borders.searchsorted(s.stamps)])
        for name, s in recording.streams.items()
    }
    return dataclasses.replace(recording, streams=streams)


def _is_foreign(streams: Mapping[str, Stream], settings: Settings) -> bool:
    """Tell whether a measurement is usually older or newer than the node would accept."""
    for name, stream in streams.items():
        if name != 'cmd' and stream.arrivals is not None and not stream.corrections:
            age = float(np.median(stream.arrivals - stream.stamps)) * 1e-9
            # A lone pose may have been latched long ago.
            latest = np.inf if len(stream.stamps) == 1 else MAX_POSE_AGE_S
            if (
                not -MAX_LEAD_S
                <= age
                <= (latest if name == 'pose' else max(1.0, settings.odom_timeout))
            ):
                return True
    return False


def _restamped(
    streams: Mapping[str, Stream], lead: str, settings: Settings
) -> tuple[dict[str, Stamps], bool]:
    """Return the stamps as the node would use them, and whether it would warn of a clock."""
    faults, timeline = Faults(), Timeline()
    clocks, names, rows = Clocks(faults, timeline), list(streams), []
    for which, stream in enumerate(streams.values()):
        if stream.arrivals is not None and not stream.corrections:
            index = np.arange(len(stream.stamps))
            rows.append(
                np.column_stack((stream.arrivals, stream.stamps, 0 * index + which, index))
            )
    table = np.vstack(rows)
    converted = {name: stream.stamps.copy() for name, stream in streams.items()}
    for part in np.array_split(
        table[np.argsort(table[:, 0], kind='stable')], 1 + len(table) // 4096
    ):
        for now, stamp, which, index in part.tolist():
            if not timeline.continues(now):
                timeline.restart(now)
                clocks = Clocks(faults, timeline)
            timeline.advance(now)
            if (name := names[which]) == 'cmd':
                converted[name][index] = clocks.restamp_command(stamp, settings) or now
            else:
                stream_name = LOCALISER if name == 'pose' != lead else name
                converted[name][index] = clocks.restamp(stream_name, stamp, settings)
    for name, stream in streams.items():
        if stream.corrections and stream.arrivals is not None:
            age = stream.arrivals - stream.stamps
            bounding = (age < MAX_POSE_AGE_S * 1e9) & (settings.stamp_clock != 'own')
            converted[name] = np.where(bounding, stream.stamps, stream.arrivals)
    return converted, bool(faults.counts)


def _clock_rate(stamps: Stamps, arrivals: Stamps) -> float:
    """Return the seconds that the stamps usually advance in each of the recorder's."""
    marks = np.linspace(0, len(stamps) - 1, DRIFT_INTERVALS + 1).astype(int)
    passed = np.diff(arrivals[marks])
    return float(np.median(np.diff(stamps[marks]) / passed)) if passed.min() > 5e8 else 1.0


def _in_simulated_time(stream: Stream, lead: Stream) -> Stream:
    """Stamp unstamped messages by the lead's stamps, and drop the arrivals, which mean nothing."""
    stamps = stream.stamps
    unstamped = stream.corrections or not stream.stamped
    if unstamped and stream.arrivals is not None and lead.arrivals is not None:
        stamps = _moved(stream.arrivals, lead.arrivals, lead.stamps - lead.arrivals)
    return dataclasses.replace(stream, stamps=stamps, arrivals=None)


def _moved(times: Stamps, arrivals: Stamps, offsets: Stamps) -> Stamps:
    """Add to times on the recorder's clock the offsets at the arrivals around them."""
    order = np.argsort(arrivals, kind='stable')
    change = np.interp(
        times - arrivals[0], (arrivals - arrivals[0])[order], (offsets - offsets[0])[order]
    )
    return np.asarray(times + offsets[0] + change.astype(np.int64))
