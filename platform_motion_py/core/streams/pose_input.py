"""Turns a localiser's message into the pose of the base, at the time when it was measured."""

from collections.abc import Mapping
from typing import Any

from ..adapters.message import PlatformMotionMessage
from ..adapters.planar import pose_only
from ..config.settings import Settings
from ..math.geometry import Pose
from ..math.history import History
from ..math.packing import unpacked
from .gyro import Gyro
from .mounting import mount
from .pose_check import PoseCheck
from .screening import Sample
from .time_offset import LAGS

NOTICEABLE = 0.05  # s; a larger lag is worth a warning, and a larger change of it a fresh start
SLEW = 0.003  # s by which the shift follows a smaller change, with each pose
OFF_SCALE = 2.5  # times the wheels' travel, or its inverse; no slip accounts for more


class PoseInput:
    """Applies `pose_mounting` and `align_pose`, and says where either is called for."""

    def __init__(self) -> None:
        """Start by believing the stamps."""
        self.shift = 0.0  # s that are taken off each stamp
        self.check = PoseCheck()

    def export_learned(self) -> dict[str, Any]:
        """Return the shift."""
        return {'shift': self.shift}

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Take what `export_learned` gave."""
        self.shift = float(unpacked(data['shift'], ()).clip(LAGS[0], LAGS[-1]))

    @staticmethod
    def of_base(
        message: PlatformMotionMessage, settings: Settings, base_frame: str
    ) -> PlatformMotionMessage:
        """Return a copy with no rates, and with the mounting that the settings give."""
        pose = pose_only(message)
        if settings.pose_mounting:
            mount(pose, settings.pose_mounting, base_frame or 'base_link')
        return pose

    def realign(self, settings: Settings) -> bool:
        """Follow the lag that was found. Tell whether earlier poses were clearly mistimed."""
        lag = self.check.lag if settings.align_pose else 0.0
        if lag is None:
            return False
        # A pose cannot lead the motion. Only a clock that was misjudged makes it seem to.
        change = (lag if settings.stamp_clock == 'own' else max(lag, 0.0)) - self.shift
        leap = abs(change) > NOTICEABLE
        self.shift += change if leap or not settings.align_pose else max(-SLEW, min(change, SLEW))
        return leap

    def aligned(self, stamp: int, now: int) -> int:
        """Return when a pose was measured, in ns. One with no stamp trails its arrival."""
        return min((stamp or now) - round(self.shift * 1e6) * 1000, now) if self.shift else stamp

    def observe(self, sample: Sample, wheels: History[Sample] | None, gyro: Gyro) -> None:
        """Take the sample that a pose became."""
        if wheels or gyro.history.times:
            self.check.observe(sample.t + self.shift, sample.pose, wheels, gyro)

    def timing_advice(self, settings: Settings) -> str | None:
        """Say how late the stamps are, while that is left in."""
        lag, reference = self.check.lag, self.check.reference
        if settings.align_pose or lag is None or lag < NOTICEABLE:
            return None
        return (
            f"pose and {reference} disagree: the pose's motion trails by {lag:.2f} s, as when "
            'it is stamped on publication: set align_pose: true'
        )

    @property
    def geometry_advice(self) -> str | None:
        """What is wrong with the poses' frame, if the wheels show that."""
        fit, subject = self.check.fit, 'pose and odometry disagree'
        if fit and fit.mirrored:
            return (
                f'{subject}: they turn opposite ways, so one frame is mirrored, as '
                'north-east-down is: publish both with z up'
            )
        if fit and not 1.0 / OFF_SCALE < fit.scale < OFF_SCALE:
            return (
                f'{subject}: the pose moves {fit.scale:.3g} times as far: check the unit of each'
            )
        return fit and fit.mounting and f'{subject}: {mounting_advice(fit.mounting)}'


def mounting_advice(found: Pose) -> str:
    """Say where the motion puts a sensor, and how to allow for that."""
    x, y, yaw = (round(value, 2) + 0.0 for value in found)
    return (
        f'the pose moves like that of a sensor {x:.2f} m ahead of the base and {y:.2f} m to its '
        f'left, turned by {yaw:.2f} rad: measure that, and give it in '
        f'pose_mounting: [{x:.2f}, {y:.2f}, 0.0, 0.0, 0.0, {yaw:.2f}] or on /tf_static'
    )
