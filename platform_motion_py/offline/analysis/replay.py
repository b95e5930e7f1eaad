"""Drives the node's own predictor through a recording."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TextIO, TypeVar

from ...core import Limits, Prediction, Settings, Status
from ...core.config.errors import UserError
from ...core.config.settings import MAX_TIMEOUT
from ...core.delivery import Event, deliver
from ...core.inputs.agreement import CHUNK
from ...core.inputs.commands import Steering
from ...core.predictor import SharingPredictor
from ...core.survey import Survey
from ...files import load_learned
from ..progress import progress
from ..recording import Recording

HEADER = 't,x,y,theta,vx,vy,omega,var_x,cov_xy,var_y,var_theta'
WATCH = 0.5e9 * CHUNK  # ns between looks for a disagreement, which lasts a chunk at least
_ROW = '%s%d.%06d' + ',%.9f' * 6 + ',%.9g' * 4 + '\n'

_P = TypeVar('_P', bound=SharingPredictor)


@dataclasses.dataclass(frozen=True, slots=True)
class Setup:
    """A recording, and what the node would have been started with."""

    recording: Recording
    settings: Settings = Settings()
    limits: Limits = Limits()
    learned: Path | None = None

    def replay(self, latency: float) -> 'Replay[SharingPredictor]':
        """Return a pass of the node's predictor."""
        return self._pass(SharingPredictor(self._settings(latency), self.limits), latency)

    def survey(self, latency: float, models: Sequence[str]) -> 'Replay[Survey]':
        """Return a pass that can be asked about these models."""
        learner = 'adaptive' if 'adaptive' in models else models[0]
        settings = self._settings(latency).updated({'model': learner})
        return self._pass(Survey(settings, self.limits, models), latency)

    def _settings(self, latency: float) -> Settings:
        """Widen `odom_timeout` by the latency. A row is for its own moment: no look-ahead."""
        if isinstance(self.recording.first('cmd'), Steering) and not self.settings.wheelbase:
            raise UserError('the commands steer, which needs wheelbase: give it in --params')
        timeout = min(self.settings.odom_timeout + latency, MAX_TIMEOUT)
        source = 'odometry' if 'odom' in self.recording.streams else 'pose'
        return self.settings.updated({'odom_timeout': timeout, 'lookahead': 0.0, 'input': source})

    def _pass(self, predictor: _P, latency: float) -> 'Replay[_P]':
        if self.learned:
            load_learned(self.learned, predictor)
        recording = self.recording
        events = progress(recording.events(latency), f'at {latency:g} s', len(recording))
        localised = recording.streams.keys() >= {'odom', 'pose'}
        return Replay(predictor, events, recording.late, localised=localised)


class Replay(Generic[_P]):
    """One pass over a stream of events."""

    def __init__(
        self,
        predictor: _P,
        events: Iterable[Event],
        late: str = 'odom',
        *,
        localised: bool = False,
    ) -> None:
        """Take the stream that is `late`, and whether that is a localiser's beside odometry."""
        self.predictor = predictor
        self._events, self._late, self._localised = events, late, localised
        self._disagreement: str | None = None  # the last that showed during the pass
        self._now = 0

    def deliveries(self) -> Iterator[tuple[int, bool]]:
        """After each message of the late stream, yield the time and whether it was used."""
        checked = 0
        for event in self._events:
            used = deliver(self.predictor, event)
            if event.is_of(self._late):
                self._now = event.now
                yield event.now, used
                if abs(event.now - checked) > WATCH:
                    checked = event.now
                    self._disagreement = self.predictor.disagreement or self._disagreement

    def __iter__(self) -> Iterator[Prediction]:
        """Yield the prediction for the moment of each delivery, unless there is none.

        If there never is, raise UserError.
        """
        last = None
        for now, _ in self.deliveries():
            prediction = self.predictor.predict(now)
            if prediction := prediction and (prediction.in_map if self._localised else prediction):
                yield (last := prediction)
        if last is None:
            raise self.failure()

    def failure(self) -> UserError:
        """Return the error for a pass that predicted nothing."""
        cause = self.status.problem or '; '.join(self.warnings())
        return UserError(f'nothing can be predicted: {cause}')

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
        for prediction in self:
            time = (prediction.stamp - shift) // 1000
            values = *prediction.pose, *prediction.twist, *prediction.covariance[:4]
            file.write(_ROW % ('-' * (time < 0), *divmod(abs(time), 10**6), *values))
