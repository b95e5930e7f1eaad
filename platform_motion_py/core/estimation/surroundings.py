"""What every track is predicted from, besides itself."""

from ..config.limits import Limits
from ..config.settings import Settings
from ..inputs.commands import MAX_AGE, Command, Commands, Steering
from ..inputs.gyro import Gyro
from ..inputs.screening import Sample
from ..inputs.stamps import MAX_SKEW, Stamps
from ..messages.faults import BadInput, Faults
from ..models.envelope import Envelope
from ..spatial.geometry import Twist

LEAP = 3600 * 10**9  # ns; after the clock leaps this far ahead, no history is of any use
PERIOD = 0.035  # s; samples closer together than this say little about acceleration
REACTION = 0.4  # s after a command in which braking may still be its doing


class Surroundings:
    """The settings, the clock, the commands, the gyro and the limits."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        """Start with nothing heard."""
        self.settings = settings
        self.faults = Faults()
        self.envelope = Envelope(limits)
        self.now: int | None = None  # when the newest input arrived
        self._run, self._measured = -1, 0.0  # of the last sample that the envelope took
        self._clear(0)

    def seconds(self, stamp: int) -> float:
        """Return a time in seconds since the epoch: a small float, which keeps its nanoseconds."""
        return (stamp - self.epoch) * 1e-9

    def stamp(self, t: float) -> int:
        """Return the stamp of a time in seconds."""
        return self.epoch + round(t * 1e9)

    def keep_time(self, now: int) -> bool:
        """Take the time at which an input arrives; return False if that broke the histories."""
        before, self.now = self.now, now
        if before is None or not -MAX_SKEW * 1e9 <= now - before <= LEAP:
            self._clear(now)
            return False
        self.commands.expire(self.seconds(now))
        return True

    def add_command(self, given: Twist | Steering, now: int, stamp: int) -> bool:
        """Take a command, and tell whether it was used."""
        try:
            command, t = Command.of(given, self.settings.wheelbase), self.seconds(now)
            if stamp:
                t = self.command_stamps.time_of(stamp, now, self.epoch, MAX_AGE)
            self.commands.add(t, command)
        except BadInput as fault:
            self.faults.drop('command', fault)
            return False
        self.command_stamps.use(t)
        return True

    def measure(self, sample: Sample, *, afresh: bool) -> None:
        """Widen the limits by a sample of the odometry; `afresh` if earlier ones were wrong."""
        if afresh:
            self.envelope = Envelope(self.envelope.configured)
        continuous, self._run = sample.run == self._run, sample.run
        if continuous and not afresh and sample.t - self._measured < PERIOD:
            return
        self._measured = sample.t
        history, t = self.commands.history, sample.t - self.settings.command_delay
        asked = None
        if self.commands.any_between(t - REACTION, t):
            asked = history.value(t - 0.25 * REACTION)
        self.envelope.observe(sample.t, sample.twist, asked, continuous=continuous)
        self.commands.set_limits(self.envelope.presumed)

    def _clear(self, epoch: int) -> None:
        self.epoch = epoch
        self.commands = Commands(self.settings.command_timeout, self.envelope.presumed)
        self.command_stamps = Stamps('command', self.faults)
        self.gyro = Gyro(self.faults)
        self._run = -1
