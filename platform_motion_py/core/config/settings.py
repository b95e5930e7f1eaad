"""Every parameter of the node other than the kinematic limits."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from .errors import ParameterError
from .parameters import parameter, refuse_unknown, specs

MODELS = 'adaptive', 'kinematic', 'constant_twist'
MAX_TIMEOUT = 60.0  # s
MAX_LOOKAHEAD = 10.0  # s
MAX_MOUNTING = 1000.0  # m from the base to a sensor


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The node's settings, checked on construction. The predictor reads those that concern it."""

    rate: float = parameter(50.0, 'Predictions per second, Hz.', live=True, bounds=(0.1, 1000.0))
    lookahead: float = parameter(
        0.0, 'How far past now to predict for, s.', live=True, bounds=(0.0, MAX_LOOKAHEAD)
    )
    model: str = parameter('adaptive', 'The motion model.', live=True, choices=MODELS)
    odom_timeout: float = parameter(
        1.0, 'Nothing is predicted from older odometry, s.', live=True, bounds=(0.001, MAX_TIMEOUT)
    )
    command_delay: float = parameter(
        0.0, 'Time from a command to its effect, s.', live=True, bounds=(0.0, 5.0)
    )
    command_timeout: float = parameter(
        0.5,
        'The base stops this long after its last command, s; 0 is never.',
        live=True,
        bounds=(0.0, MAX_TIMEOUT),
    )
    path_horizon: float = parameter(
        1.0, 'Length of predicted/path, s.', live=True, bounds=(0.0, 10.0)
    )
    publish_tf: bool = parameter(False, 'Publish the pose on /tf, as predicted_frame.', live=True)
    predicted_frame: str = parameter(
        '', "The child frame of that transform; else the input's child frame plus '_predicted'."
    )
    publish_base_tf: bool = parameter(
        False,
        "Publish the pose on /tf as the base's own transform, in place of the driver.",
        live=True,
    )
    use_pose: bool = parameter(False, "Read a localiser's pose, and publish predicted/map_pose.")
    use_imu: bool = parameter(False, 'Read imu, whose gyro bridges the latency.')
    publish_map_tf: bool = parameter(
        False, "Publish the transform from the localiser's frame to the odometry's.", live=True
    )
    odom_frame: str = parameter('odom', 'Where odometry is read from TF, its parent frame.')
    base_frame: str = parameter(
        '', "The base's frame on TF; else the odometry's child frame, or its only moving child."
    )
    stamp_clock: str = parameter(
        'auto',
        "Whether the inputs are stamped by the node's clock or by their own; auto detects it.",
        choices=('auto', 'shared', 'own'),
    )
    link_delay: float = parameter(
        0.0,
        'For inputs on their own clock, how long the quickest messages take, s.',
        live=True,
        bounds=(0.0, 10.0),
    )
    align_pose: bool | str = parameter(
        'auto',
        "Correct the pose's stamps by the lag that its motion shows; auto needs a fresh gyro.",
        choices=('auto', True, False),
    )
    pose_mounting: tuple[float, ...] = parameter(
        (), 'The sensor that the pose is of, on the base: [x, y, z, roll, pitch, yaw], m and rad.'
    )
    learned_file: str = parameter('', 'Where to keep what is learned, from one run to the next.')
    wheelbase: float = parameter(
        0.0,
        'Distance between the axles for steering commands, m; 0 learns it.',
        bounds=(0.0, 100.0),
    )
    cmd_vel_type: str = parameter(
        'auto',
        'Message type of cmd_vel; auto follows its publisher.',
        choices=('auto', 'twist', 'stamped', 'ackermann'),
    )
    kinematics_role: str = parameter(
        'both',
        'Whether to latch the limits on base2d_kinematics, take them from it, or both.',
        choices=('both', 'publisher', 'subscriber'),
    )
    nav2_params_file: str = parameter(
        '', 'A Nav2 parameter file to take the limits from; a limit given explicitly wins.'
    )
    input: str = parameter(
        'odometry',
        'Read odom; or join fix, imu and velocity; or read pose alone.',
        choices=('odometry', 'ins', 'pose'),
    )
    datum: tuple[float, ...] = parameter(
        (), 'Origin of the map frame: [latitude deg, longitude deg, altitude m]; else first fix.'
    )
    antenna_offset: tuple[float, ...] = parameter(
        (), 'Where on the base fix and velocity are measured: [forward, left, up], m.'
    )
    imu_rotation: tuple[float, ...] = parameter(
        (), "How the INS's imu is turned on the base: [roll, pitch, yaw], rad."
    )
    twist_frame: str = parameter(
        'body', "The frame of the input's linear velocity.", choices=('body', 'world')
    )
    yaw_source: str = parameter(
        'auto',
        'Where yaw comes from; auto takes orientation with a position, heading with a fix.',
        choices=('auto', 'orientation', 'heading'),
    )
    heading_clockwise: bool = parameter(False, 'The heading grows clockwise, as on a compass.')

    def __post_init__(self) -> None:
        """Bring each value to its own type, or raise ParameterError."""
        for name, spec in SETTING_SPECS.items():
            object.__setattr__(self, name, spec.check(name, getattr(self, name)))
        for name, size in ('antenna_offset', 3), ('imu_rotation', 3), ('pose_mounting', 6):
            if len(values := getattr(self, name)) not in (0, size):
                raise ParameterError(f'{name} must be a list of {size} numbers, not {len(values)}')
        if math.hypot(*self.pose_mounting[:3]) > MAX_MOUNTING:
            raise ParameterError(f'pose_mounting must be within {MAX_MOUNTING:g} m of the base')
        datum = self.datum
        if datum and (len(datum) != 3 or abs(datum[0]) > 90.0 or abs(datum[1]) > 180.0):
            raise ParameterError(
                'datum must be [latitude from -90 to 90, longitude from -180 to 180, altitude], '
                f'not {list(datum)}'
            )

    def updated(self, changes: Mapping[str, Any]) -> 'Settings':
        """Return these settings with some replaced, or raise ParameterError."""
        refuse_unknown(changes, SETTING_SPECS)
        return dataclasses.replace(self, **changes)


SETTING_SPECS = specs(Settings)
