"""The `simulated_base` executable, and the options that it shares with the demo."""

import argparse
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rclpy.utilities import remove_ros_args

from ..core import PlatformMotionMessage
from ..core.delivery import Event, delayed
from ..core.simulation import BaseModel, SimulatedBase, course, drive
from ..ros.running import ros_context, spin
from ..ros.simulated_base import SimulatedBaseNode, is_ins
from ..usage import Parser, latency, seconds

RATE = 30.0  # Hz of the simulated odometry
START = 10**9  # ns; the time of the first simulated event, since a stamp of 0 means "none"


@dataclasses.dataclass(frozen=True, slots=True)
class Script:
    """What the base is to play: the options, and where its events come from."""

    options: argparse.Namespace
    source: Callable[[], Iterator[Event]]

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> 'Script':
        """Read the recording, if one is named; raise UserError."""
        if not options.recording:
            return cls(options, lambda: drive(SimulatedBase(BaseModel()), course(), RATE, START))
        from ..offline.loading import load  # Here, so that demo.launch.py needs no extras.

        recording = load(options.recording, options.odom_topic, options.cmd_topic)
        return cls(options, lambda: recording.events(0.0))

    @property
    def ins(self) -> bool:
        """Whether the motion goes out as fix, imu and velocity."""
        contents = (event.content for event in self.source())
        return is_ins(next(c for c in contents if isinstance(c, PlatformMotionMessage)))

    def events(self) -> Iterator[Event]:
        """Yield the events as they are to be delivered."""
        end = next(self.source()).now + self.options.duration * 1e9
        played = itertools.takewhile(lambda event: event.now <= end, self.source())
        return delayed(played, self.options.latency, self.options.jitter)

    def node(self, **options: Any) -> SimulatedBaseNode:
        """Return the node that plays this script."""
        return SimulatedBaseNode(self.events(), ins=self.ins, **options)


def parser(program: str, description: str, duration: float) -> Parser:
    """Return a parser for what to play, and how late."""
    result = Parser(prog=program, description=description)
    add = result.add_argument
    add('--recording', type=Path, help='play this in place of the simulation')
    add('--odom-topic', metavar='TOPIC', help="a bag's odometry topic")
    add('--cmd-topic', metavar='TOPIC', help="its command topic; '' for none")
    default = ' (default: %(default)s)'
    add('--latency', type=latency, default=0.2, metavar='S', help='of odometry' + default)
    add('--jitter', type=latency, default=0.04, metavar='S', help='up to this more' + default)
    add('--duration', type=seconds, default=duration, metavar='S', help='to play' + default)
    return result


def main(stopped: Callable[[], bool]) -> None:
    """Play until the end, or until `stopped` says so."""
    description = 'Publish the commands and the late odometry of a simulated or recorded base.'
    with ros_context():
        options = parser('simulated_base', description, math.inf).parse_args(remove_ros_args()[1:])
        base = Script.from_options(options).node()
        base.play()
        spin(base, lambda: stopped() or base.finished)
