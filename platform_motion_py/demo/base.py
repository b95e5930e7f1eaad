"""The `simulated_base` executable, and the options that it shares with the demo."""

import argparse
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.utilities import remove_ros_args

from ..core import PlatformMotionMessage, Twist
from ..core.config.errors import UserError
from ..core.delivery import Event, delayed
from ..ros.running import ros_context, spin
from ..ros.simulated_base import SimulatedBaseNode, is_ins
from ..sim.base import BaseModel, Commands, Sensors, SimulatedBase, course, drive
from ..sim.steering import START
from ..usage import Parser, latency, seconds

TRACTION = Twist(0.95, 1.0, 0.85)  # wheel slip, which the localiser reveals
SENSORS = Sensors(pose_rate=5.0, imu_rate=50.0)
ODOMETRY_RATE_HZ = 30.0


@dataclasses.dataclass(frozen=True, slots=True)
class Script:
    """What the base is to play: the options, where its events come from, and their topics."""

    options: argparse.Namespace
    source: Callable[[], Iterator[Event]]
    topics: tuple[str, ...]

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> 'Script':
        """Read the recording, if one is named; raise UserError."""
        if not options.recording:
            return cls(
                options,
                lambda: simulated(SimulatedBase(BaseModel(traction=TRACTION)), course()),
                ('odom', 'cmd_vel', 'pose', 'imu'),
            )
        # Here, so that demo.launch.py needs no extras.
        from ..offline.readers.loading import load
        from ..offline.recording import Topics

        recording = load(options.recording, Topics(options.odom_topic, options.cmd_topic))
        if 'odom' not in recording.streams or not isinstance(recording.first('cmd'), Twist | None):
            raise UserError(f'{options.recording}: only odometry and twist commands can be played')
        first = recording.first('odom')
        motion = (
            ('fix', 'imu', 'velocity')
            if isinstance(first, PlatformMotionMessage) and is_ins(first)
            else ('odom',)
        )
        return cls(options, lambda: recording.events(0.0), (*motion, 'cmd_vel'))

    def events(self) -> Iterator[Event]:
        """Yield the events as they are to be delivered."""
        options, events = self.options, self.source()
        first = next(events)
        played = itertools.takewhile(
            lambda event: event.now <= first.now + options.duration * 1e9,
            itertools.chain([first], events),
        )
        late = delayed(played, options.latency, options.jitter)
        return delayed(late, options.pose_latency, options.jitter, 'pose')

    def node(self, **options: Any) -> SimulatedBaseNode:
        """Return the node that plays this script."""
        return SimulatedBaseNode(self.events(), self.topics, **options)


def simulated(
    base: SimulatedBase, commands: Commands, sensors: Sensors = SENSORS
) -> Iterator[Event]:
    """Yield the events of a simulated drive, on time."""
    return drive(base, commands, ODOMETRY_RATE_HZ, START, sensors)


def parser(program: str, description: str, duration: float, late: float = 0.2) -> Parser:
    """Return a parser for what to play, and how late."""
    result = Parser(prog=program, description=description)
    add = result.add_argument
    add('--recording', type=Path, help='play this in place of the simulation')
    add('--odom-topic', metavar='TOPIC', help="a bag's odometry topic")
    add('--cmd-topic', metavar='TOPIC', help="its command topic; '' for none")
    default = ' (default: %(default)s)'
    add('--latency', type=latency, default=late, metavar='S', help='of odometry' + default)
    add(
        '--pose-latency',
        type=latency,
        default=0.6,
        metavar='S',
        help='of the simulated localiser' + default,
    )
    add('--jitter', type=latency, default=0.04, metavar='S', help='up to this more' + default)
    add('--duration', type=seconds, default=duration, metavar='S', help='to play' + default)
    return result


def main(stopped: Callable[[], bool]) -> None:
    """Play until the end, or until `stopped` says so."""
    description = (
        'Publish the commands and the late odometry and pose of a simulated or recorded base.'
    )
    with ros_context():
        options = parser('simulated_base', description, math.inf).parse_args(remove_ros_args()[1:])
        base = Script.from_options(options).node()
        base.play()
        spin(base, lambda: stopped() or base.finished)
