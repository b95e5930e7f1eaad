"""Delivers a simulated drive as a robot would, and scores the answers against its truth."""

from typing import NamedTuple

from platform_motion_py.core import Predictor, Settings
from platform_motion_py.core.delivery import Event, deliver
from platform_motion_py.core.math import quaternion
from platform_motion_py.core.math.geometry import frame_offset

from support.motion import compared, messages, ns, odometry, pose_of, seconds, spoiled, while_alive


class Run(NamedTuple):
    predictor: Predictor
    predictions: list  # in the localiser's frame, if there is one
    rows: object  # see `compared`
    status: object

    @property
    def warnings(self):
        return [*self.status.advice.values(), *filter(None, [self.status.disagreement])]


def only(events, *streams):
    return [event for event in events if event.stream in streams]


def every(count, events, stream='pose'):
    """Keep one in `count` of a 20 Hz stream."""
    return [e for e in events if not e.is_of(stream) or round(seconds(e.now) * 20) % count == 0]


def place(message, pose):
    message.position[:2] = pose[:2]
    message.orientation = list(quaternion.from_yaw(pose[2]))


def transform(t, *pose, **fields):
    return odometry(t, *pose, **{'frame_id': 'map', 'child_frame_id': 'odom', **fields})


def as_transforms(drive, ahead):
    """Send a new transform twice a second, 0.15 s after its scan, and again every 0.05 s."""
    events = only(drive, 'odom', 'cmd')
    for i, (wheels, seen) in enumerate(zip(messages(drive), messages(drive, 'pose'), strict=True)):
        if i % 10 == 0:
            offset = frame_offset(pose_of(seen), pose_of(wheels))
        t = seen.timestamp * 1e-6
        events.append(Event(ns(t + 0.15), transform(t + ahead, *offset), 'correction'))
    return sorted(events, key=lambda event: event.now)


def on_clock(events, clock, *streams):
    def restamp(message, t):
        message.timestamp += round(clock(t) * 1e6)

    for stream in streams:
        events = spoiled(events, restamp, stream)
    return events


def run(events, truth, *, latencies=None, learned=None, **settings):
    """Ask at each stamp of the truth. The pose is 0.2 s late, or else the odometry is."""
    predictor, streams = Predictor(Settings(**settings)), {event.stream for event in events}
    if learned:
        predictor.import_learned(learned)
    mapped = bool(streams & {'pose', 'correction'})
    latencies = latencies or {'odom': 0.02 if mapped else 0.2, 'pose': 0.2}
    true = messages(truth, 'pose' if mapped else 'odom')
    late = while_alive([e._replace(now=e.now + ns(latencies.get(e.stream, 0.0))) for e in events])
    arrivals = [(event.now, event) for event in late]
    ticks = [(m.timestamp * 1000, None) for m in true if m.timestamp * 1000 <= events[-1].now]
    predictions = []
    for now, event in sorted(arrivals + ticks, key=lambda item: item[0]):
        if event and settings.get('input') == 'ins':
            predictor.add_ins_part(event.content, now)
        elif event:
            deliver(predictor, event)
        elif (found := predictor.predict(now)) and mapped and 'odom' in streams:
            predictions += [found.in_map] * bool(found.in_map)
        elif found:
            predictions.append(found)
    return Run(predictor, predictions, compared(predictions, true), predictor.status(now))
