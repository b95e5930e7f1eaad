"""Every finding that the package reports. docs/troubleshooting.md is generated from this table.

A message states what was measured. Its remedy lists the possible causes, and advises one setting
only where the other causes have been ruled out.
"""

import enum
from collections.abc import Mapping
from typing import Any, NamedTuple


class Level(enum.Enum):
    """How a finding shows in the diagnostics."""

    COUNTED = 'only counted'
    ROUTINE = 'WARN above 20 %'
    WARN = 'WARN'
    ERROR = 'ERROR'
    LOGGED = 'only logged'


class Entry(NamedTuple):
    """The message and the remedy are templates for `str.format`."""

    level: Level
    message: str
    remedy: str = ''


class Finding(NamedTuple):
    """An entry's code, with the stream that it is about and the values for its text."""

    code: str
    stream: str = ''
    values: Mapping[str, Any] = {}

    @property
    def key(self) -> str:
        """The name of its counter."""
        return f'{self.stream} {self.code}'.lstrip()

    @property
    def text(self) -> str:
        """The message, followed by the remedy."""
        _, message, remedy = CATALOGUE[self.code]
        template = f'{message}: {remedy}' if remedy else message
        return template.format(stream=self.stream, **self.values)


COUNTED, ROUTINE, WARN, ERROR, LOGGED = Level
_CLOCKS = "check that use_sim_time is the same on every node, the clocks and the stamps' unit"
_PUBLISHER = 'check its publisher'

_NO_OUTPUT = {
    'no input': Entry(ERROR, 'no usable {stream} has arrived'),
    'stale': Entry(
        ERROR, 'the {stream} is stale: {age:.2f} s old, and odom_timeout is {timeout:g} s'
    ),
    'ahead of the clock': Entry(
        ERROR, 'the {stream} is {lead:.2f} s ahead of the clock, which seems to have been set back'
    ),
    'INS incomplete': Entry(
        ERROR, 'the INS input is missing {missing} (odom_timeout {timeout:g} s)'
    ),
}

_DROPPED = {
    'dropped: too old': Entry(
        WARN,
        '{stream} is stamped {age:.3f} s before now, over the {timeout:g} s limit',
        f'if it really is that late, raise odom_timeout; or else {_CLOCKS}, or try '
        'stamp_clock: own',
    ),
    'dropped: stamped in the future': Entry(
        WARN,
        '{stream} is stamped {lead:.3f} s ahead of now',
        f'{_CLOCKS}, or try stamp_clock: own',
    ),
    'dropped: not finite or absurdly large': Entry(
        WARN, '{stream} holds the value {value}', _PUBLISHER
    ),
    'dropped: invalid quaternion': Entry(
        WARN, '{stream} has the orientation {orientation}, which is no rotation', _PUBLISHER
    ),
    'dropped: unreadable': Entry(WARN, '{stream} is cut short or corrupt', _PUBLISHER),
    'dropped: incomplete': Entry(WARN, '{stream} is missing {missing}'),
    'dropped: second source': Entry(
        WARN,
        '{stream} comes from two sources, of which one is used ({difference})',
        'two publishers share the topic, or one alternates between two solutions, as with an '
        'ambiguous tag',
    ),
    'dropped: no transform': Entry(
        WARN, "{stream} from '{parent}' to '{child}' holds {values}", _PUBLISHER
    ),
    'dropped: cycle': Entry(
        WARN,
        "{stream} from '{parent}' to '{child}' closes a cycle",
        'look for a node that publishes a transform the wrong way round',
    ),
    'dropped: wrong frame': Entry(
        WARN,
        "{stream} is a transform to '{child}', and the odometry is in '{frame}'",
        "give the localiser's transform to that frame",
    ),
    'dropped: impossible steering angle': Entry(
        WARN, '{stream} steers by {angle:g} rad', 'check that it is not in degrees'
    ),
    'dropped: impossible mounting': Entry(
        WARN, '{stream} puts its sensor at {origin} m on the base', 'check the transform stack'
    ),
    'dropped: impossible': Entry(
        WARN,
        '{stream} at latitude {latitude:g} rad and longitude {longitude:g} rad is not on Earth',
        'check the receiver, and the units',
    ),
    'dropped: zero coordinate': Entry(
        WARN,
        '{stream} with a coordinate of exactly 0 is taken as no fix',
        'to start there, set datum',
    ),
    'dropped: no fix, orientation or velocity in it': Entry(
        ROUTINE,
        '{stream} holds no fix, orientation or velocity',
        'the receiver has no fix, or the IMU needs an orientation filter',
    ),
    'dropped: out of order': Entry(
        ROUTINE,
        '{stream} comes out of order, or twice with one stamp',
        'the link reorders it, two publishers share the topic, or a driver or relay repeats it',
    ),
    'dropped: repeated under a new stamp': Entry(
        ROUTINE, '{stream} is repeated under new stamps', 'publish each measurement once'
    ),
    'dropped: pose jumped': Entry(
        ROUTINE,
        '{stream} poses land far from where the twist leads',
        'check the source and its stamps',
    ),
}

_CORRECTED = {
    'mended: no stamp': Entry(
        WARN,
        '{stream} has a zero stamp, so its arrival time is used and its latency is unknown',
        'stamp it at the source',
    ),
    'mended: coarse stamps': Entry(
        WARN,
        '{stream} stamps stand still while messages go on arriving, so arrival times fill in',
        'check that the stamps are not rounded, and that nanosec holds nanoseconds',
    ),
    'mended: coarse position': Entry(
        WARN,
        'the {stream} position has a resolution of only {step:.3g} m, as in float32',
        'keep the coordinates in float64, or move the origin nearer',
    ),
    'mended: child frame not upright': Entry(
        WARN,
        'the child frame of the {stream} is {attitude}, so it is turned upright',
        "publish base_link's motion, with x forward and z up",
    ),
    'mended: stuck at 0': Entry(
        WARN,
        'the {stream} dropped to exactly 0, so the yaw rate extrapolates it',
        'if that lasts, check the receiver',
    ),
    'mended: yaw flips': Entry(
        WARN,
        'the yaw of the {stream} flips by {degrees:.0f} degrees and back, so it is turned back',
        'look for a symmetric marker, tag or room',
    ),
    'mended: bunched': Entry(COUNTED, 'of several samples with one stamp, the newest is used'),
    'mended: spike': Entry(COUNTED, 'an outlier in a twist or in a gyro rate was replaced'),
    'pose reset followed': Entry(COUNTED, 'the odometry jumped, and stayed there'),
    'relocalisation followed': Entry(COUNTED, "the localiser's pose jumped"),
    'clock jump followed': Entry(COUNTED, 'a bag looped, or the clock was set'),
    'overdue': Entry(
        WARN,
        'the {stream} is overdue: none has come for {silence:.1f} s, and the robot may have '
        'stopped unseen',
        'check the link and the driver',
    ),
    'command not obeyed': Entry(
        WARN,
        'the base does not do as the commands say, so they are ignored until it does',
        'it is blocked or stopped for safety, cmd_vel is not the last topic after a multiplexer, '
        'or angular.z holds a steering angle',
    ),
    'command held past its timeout': Entry(
        WARN,
        'the base goes on with its last command past command_timeout, and is predicted to',
        'unless those commands were lost on their way here, set command_timeout: {timeout:.1f}',
    ),
    'doubted: another clock': Entry(
        WARN,
        'the least age of the {stream} stamps is {age:.3f} s, after a change of {change:+.2f} s',
        "their clock steps, drifts or is ahead, which stamp_clock: own follows; or the link's "
        'delay has changed',
    ),
    'doubted: quaternion length': Entry(
        WARN,
        'the quaternion of the {stream} is not of unit length, but {norm:.3f}',
        'check that it does not hold the yaw angle itself',
    ),
    'doubted: frames differ': Entry(
        WARN,
        "the {stream} joins the frames '{one}' and '{other}' with no transform between them",
        'give it in {settings}',
    ),
    'doubted: several moving frames': Entry(
        WARN,
        "{frames} all move in the odometry's frame, and '{base}' is taken for the base",
        'set base_frame',
    ),
    'missed: no such frame': Entry(
        WARN,
        'TF has {known}, and nothing {wanted}',
        'check odom_frame and base_frame, and that the localiser has been given a first pose',
    ),
    'missed: silent in motion': Entry(
        WARN,
        'no {stream} has come for {distance:.1f} m of driving, so the odometry extrapolates it',
        'check the localiser',
    ),
    'doubted: travel or a restart': Entry(
        WARN,
        'the odometry came back near its origin after {silence:.1f} s, so either the robot drove '
        "there or the driver restarted, and the map pose's covariance spans both",
        'have the localiser give a pose',
    ),
}

_DISAGREEMENTS = {
    'twist zero': Entry(
        WARN,
        "twist and pose disagree: the twist's {axes} stays at zero, so the poses give it",
        'have the driver fill it in',
    ),
    'twist scaled': Entry(
        WARN,
        "twist and pose disagree: the twist's {axes} is {ratio:.3g} times what the poses show, "
        'and is corrected',
        'it has the wrong sign, or is in degrees a second, in millimetres a second or the like',
    ),
    'twist unrelated': Entry(
        WARN,
        "twist and pose disagree: the twist's {axes} does not follow the poses, so they give it",
        'it is stuck or drifts, has lost its sign, or has the wrong frame or axes',
    ),
    'twist frame': Entry(
        WARN,
        'twist and pose disagree: the twist fits the poses in the {frame} frame',
        'set twist_frame: {frame}',
    ),
    'heading sense': Entry(
        WARN,
        'heading and track disagree: the twist fits the track if the heading runs the other way',
        'set heading_clockwise: {clockwise}',
    ),
    'pose frozen': Entry(
        WARN,
        "twist and pose disagree: the pose stands still while the twist's {axes} moves",
        'the pose is not filled in, or the base is blocked',
    ),
    'pose scaled': Entry(
        WARN,
        "twist and pose disagree: the pose moves {ratio:.3g} times as far as the twist's {axes} "
        'and the commands, so the twist is used',
        'check what computes the pose',
    ),
    'yaw outvoted': Entry(
        WARN,
        "gyro and {stream} disagree: the {stream}'s yaw turns {ratio:.2f} times as far as the "
        'gyro and the commands',
        'check what computes the {stream}',
    ),
    'gyro unrelated': Entry(
        WARN,
        "gyro and pose disagree: the imu's angular_velocity does not follow the turns, so it is "
        'ignored',
        "check that it is this robot's, and its stamps",
    ),
    'gyro scaled': Entry(
        WARN,
        "gyro and pose disagree: the imu's angular_velocity is {ratio:.3g} times what the poses "
        'show, and is corrected',
        'it may be in degrees a second',
    ),
    'yaw is a heading': Entry(
        WARN,
        "yaw and track disagree: the {stream}'s orientation is {convention}",
        'set {settings}',
    ),
    'yaw off course': Entry(
        WARN,
        "yaw and track disagree: the {stream}'s orientation {relation}",
        'it is a heading from north, the sensor is turned, the y axis is mirrored, or the base '
        'drives sideways',
    ),
    'yaw constant': Entry(
        WARN,
        "pose and odometry disagree: the pose's orientation never changes, so its track and the "
        'wheels give the yaw',
        'have the localiser publish it',
    ),
    'yaw mirrored': Entry(
        WARN,
        "pose and odometry disagree: the pose's orientation turns the wrong way, so its track and "
        'the wheels give the yaw',
        'it is a compass heading, or one frame is mirrored, as north-east-down is',
    ),
    'pose unit': Entry(
        WARN,
        'pose and odometry disagree: the pose moves {ratio:.3g} times as far',
        'check the unit of each',
    ),
    'pose mounted': Entry(
        WARN,
        'the pose moves like that of a sensor {x:.2f} m ahead of the base and {y:.2f} m to its '
        'left, turned by {yaw:.2f} rad',
        'if it is one, measure that, and give it on /tf_static or in '
        'pose_mounting: [{x:.2f}, {y:.2f}, 0.0, 0.0, 0.0, {yaw:.2f}]',
    ),
    'pose stamped late': Entry(
        WARN,
        "pose and gyro disagree: the pose's motion trails by {lag:.2f} s, and the gyro is fresh",
        'set align_pose: auto',
    ),
    'pose lags': Entry(
        WARN,
        "pose and {stream} disagree: the pose's motion trails by {lag:.2f} s",
        'the odometry is open-loop, the clock of the {stream} is behind, or the pose is stamped '
        'on publication; align_pose helps only in the last case',
    ),
}

_NO_STOP = 'so Nav2 would drive on if this node or the odometry died'
_LOCK = 'or have twist_mux lock on predicted/lock'

_NODE = {
    'not predicting': Entry(
        ERROR, 'not predicting: {problem}', 'check the publisher of {topics}, and the remapping'
    ),
    'clock silent': Entry(
        ERROR, 'use_sim_time is set, but /clock is silent', 'start the simulator, or unset it'
    ),
    'clock ignored': Entry(
        WARN, '/clock is published, and this node is not on it', 'set use_sim_time'
    ),
    'input silent': Entry(
        WARN, 'no usable {stream} is arriving', 'check that {topic} is published, or remap it'
    ),
    'wrong type': Entry(
        WARN, 'messages on {topic} are ignored, since they are {kind}', '{remedy}'
    ),
    'low rate': Entry(
        WARN,
        'the output rate is {rate:.1f} Hz, short of the rate of {target:g}',
        'the node or the machine is overloaded, or /clock ticks too seldom',
    ),
    'limit exceeded': Entry(
        WARN, 'measured {value:.3g} beyond {limit}, and using that', 'raise the limit'
    ),
    'second base transform': Entry(
        WARN,
        'another node also publishes the transform from {parent} to {child}, so the robot '
        'flickers between the two',
        'take the odometry from its own topic, and switch that transform off in the driver or the '
        'filter (enable_odom_tf, publish_tf), or remap its /tf',
    ),
    'second map transform': Entry(
        WARN,
        'another node also publishes the transform from {parent} to {child}, beside ours from '
        '{map} to {odom}',
        'switch that off (tf_broadcast in AMCL), or publish_map_tf',
    ),
    'no localiser': Entry(
        WARN, 'publish_map_tf has no transform to publish', 'it needs use_pose, beside odometry'
    ),
    'no map frame': Entry(
        WARN,
        "the pose's frame is '{map}' and the odometry's '{odom}', so publish_map_tf has no "
        'transform to publish',
        'give the localiser a frame of its own, such as map',
    ),
    'no collision monitor': Entry(
        WARN,
        f'nav2_params_file has no collision monitor with a source, {_NO_STOP}',
        f'add one, {_LOCK}',
    ),
    'no source timeout': Entry(
        WARN,
        f'nav2_params_file has source_timeout: 0.0 in its collision monitor, {_NO_STOP}',
        f'set a timeout, {_LOCK}',
    ),
    'not saved': Entry(WARN, 'learned_file: {error}', 'check the path, and its permissions'),
    'not set aside': Entry(
        WARN,
        'learned_file {error}; it cannot be set aside ({reason}), so nothing is saved',
        'move it away',
    ),
    'set aside': Entry(
        LOGGED, 'learned_file {error}; it is set aside as {name}, and learning starts afresh'
    ),
    'shedding': Entry(
        LOGGED, 'the CPU is overloaded, so the node sheds {work}', 'lower rate, or free some CPU'
    ),
    'no commands': Entry(LOGGED, 'nobody publishes {topic} so far', 'check its name'),
    'limits refused': Entry(LOGGED, 'refused the limits on {topic}: {error}'),
    'pose not read': Entry(LOGGED, 'pose is remapped to TF, and is not read', 'set use_pose'),
    'frame not published': Entry(LOGGED, 'predicted_frame has no effect without publish_tf'),
}

SECTIONS = {
    'Nothing is published': _NO_OUTPUT,
    'Input is dropped': _DROPPED,
    'Input is corrected or suspect': _CORRECTED,
    'Sources disagree': _DISAGREEMENTS,
    'The node and its set-up': _NODE,
}
CATALOGUE = {code: entry for section in SECTIONS.values() for code, entry in section.items()}


def describe(code: str, stream: str = '', **values: Any) -> str:
    """Return an entry's text."""
    return Finding(code, stream, values).text
