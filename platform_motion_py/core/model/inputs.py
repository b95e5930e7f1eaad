"""What a model predicts from."""

from typing import NamedTuple

from ..math.history import History, Signal
from ..streams.commands import Commands
from ..streams.imu import Gyro
from ..streams.sample import Sample
from .envelope import Envelope


class PredictionInputs(NamedTuple):
    """All that is known, seen from the sample that a prediction starts at. Times are seconds."""

    anchor: Sample
    motion: History[Sample] | None  # the anchor's own track; None if the anchor was extrapolated
    period: float  # of that track
    commands: Commands
    command_delay: float  # as configured
    envelope: Envelope
    gyro: Gyro | None = None
    wheels: Signal | None = None  # the odometry's velocity, where the track is a localiser's
    obeyed: bool = True  # whether the base has lately followed the commands
    plans: Signal | None = None  # many futures of the commands, which replace their history

    @property
    def rates(self) -> tuple[tuple[float, float], ...]:
        """The limits of acceleration and deceleration by axis; 0 where commands do not move it."""
        rates, commands = self.envelope.limits.rates, self.commands
        return (*rates[:2], (0.0, 0.0)) if commands.steered and not commands.wheelbase else rates
