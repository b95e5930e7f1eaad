"""What every track is predicted from, besides itself."""

from collections.abc import Sequence

from ..config.limits import Limits
from ..config.settings import Settings
from ..diagnostics.faults import Faults
from ..model.envelope import Envelope
from ..streams.clocks import Clocks
from ..streams.commands import CommandInput, Commands
from ..streams.gyro import Gyro
from ..streams.timeline import Timeline


class Context:
    """The parts that the estimators share. It only holds them."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        """Start with nothing heard."""
        self.settings = settings
        self.also_learning: Sequence[str] = ()  # all the models that learn, if not just the one
        self.shedding = False
        self.faults = Faults()
        self.timeline = Timeline()
        self.envelope = Envelope(limits)
        self.clear()

    def clear(self) -> None:
        """Start afresh the parts that hold times."""
        sent = Commands(self.settings.command_timeout, self.envelope.presumed)
        self.commands = CommandInput(sent, self.faults, self.timeline)
        self.gyro = Gyro(self.faults, self.timeline)
        self.clocks = Clocks(self.faults, self.timeline)
