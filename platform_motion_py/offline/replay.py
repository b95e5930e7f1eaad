"""Drives the node's own predictor through a recording."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from ..core import Limits, Prediction, Predictor, Settings, Status, Twist
from ..core.delivery import Event
from ..core.errors import UserError
from ..core.settings import MAX_TIMEOUT
from .files import progress
from .recording import Recording

HEADER = 't,x,y,theta,vx,vy,omega,var_x,cov_xy,var_y,var_theta'
_ROW = '%s%d.%06d' + ',%.9f' * 6 + ',%.9g' * 4 + '\n'


class Replay:
    """One pass over a stream of events, whose odometry is up to `latency` seconds late."""

    def __init__(
        self, events: Iterable[Event], latency: float, settings: Settings, limits: Limits
    ) -> None:
        """Widen `odom_timeout` by the latency. A row is for its own moment: no look-ahead."""
        timeout = min(settings.odom_timeout + latency, MAX_TIMEOUT)
        settings = settings.updated({'odom_timeout': timeout, 'lookahead': 0.0})
        self.predictor = Predictor(settings, limits)
        self._disagreement: str | None = None  # the last that showed during the pass
        self._events = events
        self._now = 0

    @classmethod
    def of(
        cls, recording: Recording, latency: float, settings: Settings, limits: Limits
    ) -> 'Replay':
        """Return a pass over a recording, which shows its progress."""
        total = len(recording.stamps) + len(recording.command_stamps)
        events = progress(recording.events(latency), f'{settings.model} at {latency:g} s', total)
        return cls(events, latency, settings, limits)

    def __iter__(self) -> Iterator[tuple[bool, Prediction]]:
        """After each delivery, yield whether it was used and the prediction for that moment.

        Nothing is yielded while there is nothing to predict from; if there never is, UserError.
        """
        predictor, last, checked = self.predictor, None, 0
        for now, content in self._events:
            self._now = now
            if isinstance(content, Twist):
                predictor.add_command(content, now)
                continue
            used = predictor.add_motion(content, now)
            last = predictor.predict(now) or last
            if last and last.stamp == now:  # A stamp that comes twice gets its row twice.
                yield used, last
            if abs(now - checked) > 10**9:
                checked, self._disagreement = now, self.status.disagreement or self._disagreement
        if last is None:
            raise UserError(f'nothing can be predicted: {self.status.problem}')

    @property
    def status(self) -> Status:
        """The predictor's status at the last delivery."""
        return self.predictor.status(self._now)

    def warnings(self) -> list[str]:
        """Return what the user should act on."""
        status = self.status
        lines = [
            f'{text} ({status.counts[reason]} times)' for reason, text in status.advice.items()
        ]
        return [*lines, self._disagreement] if self._disagreement else lines

    def write(self, file: TextIO, shift: int) -> None:
        """Write the predictions as CSV, with their times less the recording's `shift`."""
        file.write(HEADER + '\n')
        for _, prediction in self:
            time = (prediction.stamp - shift) // 1000
            values = *prediction.pose, *prediction.twist, *prediction.covariance[:4]
            file.write(_ROW % ('-' * (time < 0), *divmod(abs(time), 10**6), *values))
