"""Every parameter of the node other than the kinematic limits."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from .errors import ParameterError
from .parameters import parameter, specs

MODELS = ('adaptive', 'kinematic', 'constant_twist')
MAX_TIMEOUT = 60.0  # s


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The node's settings, checked on construction. The predictor reads those that concern it."""

    rate: float = parameter(50.0, 'Predictions per second, Hz.', live=True, bounds=(0.1, 1000.0))
    lookahead: float = parameter(
        0.0, 'How far past now to predict for, s.', live=True, bounds=(0.0, 10.0)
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
    publish_tf: bool = parameter(
        False, "Publish the pose on /tf, as the child frame plus '_predicted'.", live=True
    )
    cmd_vel_type: str = parameter(
        'auto',
        'Message type of cmd_vel; auto follows its publisher.',
        choices=('auto', 'twist', 'stamped'),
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
        'odometry', 'Read odom, or join fix, imu and velocity.', choices=('odometry', 'ins')
    )
    datum: tuple[float, ...] = parameter(
        (), 'Origin of the map frame: [latitude deg, longitude deg, altitude m]; else first fix.'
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
        datum = self.datum
        if datum and (len(datum) != 3 or abs(datum[0]) > 90.0 or abs(datum[1]) > 180.0):
            raise ParameterError(
                'datum must be [latitude from -90 to 90, longitude from -180 to 180, altitude], '
                f'not {list(datum)}'
            )

    def updated(self, changes: Mapping[str, Any]) -> 'Settings':
        """Return these settings with some replaced, or raise ParameterError."""
        return dataclasses.replace(self, **changes)


SETTING_SPECS = specs(Settings)
