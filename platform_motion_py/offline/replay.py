"""Drives the node's own predictor through a recording."""

from collections.abc import Iterator
from typing import TextIO

from ..core import Limits, Prediction, Predictor, Settings, Status, Twist
from ..core.errors import UserError
from ..core.settings import SETTING_SPECS
from .files import progress
from .recording import Recording

MAX_LATENCY = 10.0  # s
HEADER = 't,x,y,theta,vx,vy,omega,var_x,cov_xy,var_y,var_theta'
_ROW = '%s%d.%06d' + ',%.9f' * 6 + ',%.9g' * 4 + '\n'


class Replay:
    """One pass over a recording, whose odometry is delivered `latency` seconds late."""

    def __init__(
        self, recording: Recording, latency: float, settings: Settings, limits: Limits
    ) -> None:
        """Widen `odom_timeout` by the latency. A row is for its own moment: no look-ahead."""
        longest = (SETTING_SPECS['odom_timeout'].bounds or (0.0, 0.0))[1]
        timeout = min(settings.odom_timeout + latency, longest)
        settings = settings.updated({'odom_timeout': timeout, 'lookahead': 0.0})
        self.predictor = Predictor(settings, limits)
        self.disagreement: str | None = None  # the last that showed during the pass
        self._label = f'{settings.model} at {latency:g} s'
        self._recording = recording
        self._latency = latency
        self._now = 0

    def __iter__(self) -> Iterator[tuple[bool, Prediction]]:
        """After each delivery, yield whether it was used and the prediction for that moment.

        Nothing is yielded while there is nothing to predict from; if there never is, UserError.
        """
        predictor, last, checked = self.predictor, None, 0
        total = len(self._recording.stamps) + len(self._recording.command_stamps)
        for now, content in progress(self._recording.events(self._latency), self._label, total):
            self._now = now
            if isinstance(content, Twist):
                predictor.add_command(content, now)
                continue
            used = predictor.add_motion(content, now)
            last = predictor.predict(now) or last
            if last and last.stamp == now:  # A stamp that comes twice gets its row twice.
                yield used, last
            if abs(now - checked) > 10**9:
                checked, self.disagreement = now, self.status.disagreement or self.disagreement
        if last is None:
            raise UserError(f'nothing can be predicted: {self.status.problem}')

    @property
    def status(self) -> Status:
        """The predictor's status at the last delivery."""
        return self.predictor.status(self._now)

    def warnings(self) -> list[str]:
        """Return what the user should act on."""
        status = self.status
        lines = [f'{text} ({status.counts[reason]} times)' for reason, text in status.advice.items()]
        return [*lines, self.disagreement] if self.disagreement else lines

    def write(self, file: TextIO) -> None:
        """Write the predictions as CSV."""
        file.write(HEADER + '\n')
        shift = self._recording.shift
        for _, prediction in self:
            time = (prediction.stamp - shift) // 1000
            values = *prediction.pose, *prediction.twist, *prediction.covariance[:4]
            file.write(_ROW % ('-' * (time < 0), *divmod(abs(time), 10**6), *values))
