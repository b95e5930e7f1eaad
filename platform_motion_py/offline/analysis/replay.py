"""Drives the node's own predictor through a recording."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TextIO, TypeVar

from ...core import Limits, Prediction, Settings, Status
from ...core.config.errors import UserError
from ...core.config.settings import MAX_TIMEOUT
from ...core.delivery import Event, deliver
from ...core.model.tuning import Tuning
from ...core.replay import ArrivalPredictor, OfflinePredictor, ReplayPredictor
from ...files import load_learned
from ..progress import progress
from ..recording import Recording

HEADER = 't,x,y,theta,vx,vy,omega,var_x,cov_xy,var_y,var_theta'
POLL_PERIOD_NS = 200_000_000  # for a disagreement of twist and pose, which lasts longer
_ROW = '%s%d.%06d' + ',%.9f' * 6 + ',%.9g' * 4 + '\n'

_P = TypeVar('_P', bound=OfflinePredictor)


@dataclasses.dataclass(frozen=True, slots=True)
class Setup:
    """A recording, and what the node would have been started with."""

    recording: Recording
    settings: Settings = Settings()
    limits: Limits = Limits()
    learned: Path | None = None

    def updated(self, changes: Mapping[str, Any]) -> 'Setup':
        """Return the setup with some settings replaced."""
        return dataclasses.replace(self, settings=self.settings.updated(changes))

    def only(self, *names: str) -> 'Setup':
        """Return the setup with only these of the recording's streams."""
        streams = {name: each for name, each in self.recording.streams.items() if name in names}
        recording = dataclasses.replace(self.recording, streams=streams)
        return dataclasses.replace(self, recording=recording)

    def replay(self, latency: float, tuning: Tuning | None = None) -> 'Replay[ArrivalPredictor]':
        """Return a pass of the node's predictor."""
        return self._pass(ArrivalPredictor(self._injected(latency), self.limits, tuning), latency)

    def with_models(self, latency: float, models: Sequence[str]) -> 'Replay[ReplayPredictor]':
        """Return a pass that can be asked about these models."""
        learner = 'adaptive' if 'adaptive' in models else models[0]  # whose findings are reported
        settings = self._injected(latency).updated({'model': learner})
        return self._pass(ReplayPredictor(settings, self.limits, models), latency)

    def as_recorded(self, assumed: float) -> 'Replay[ReplayPredictor]':
        """Return a pass at the recorded arrivals; or, with none, at the `assumed` latency."""
        timed, settings = self.recording.timed, self._settings()
        settings = settings if timed else settings.updated({'stamp_clock': 'shared'})
        return self._pass(ReplayPredictor(settings, self.limits, []), None if timed else assumed)

    def _settings(self) -> Settings:
        """Return the settings for this recording. A pose is for its own moment: no look-ahead."""
        source = 'odometry' if 'odom' in self.recording.streams else 'pose'
        return self.settings.updated({'lookahead': 0.0, 'input': source})

    def _injected(self, latency: float) -> Settings:
        """Widen `odom_timeout` by the latency. The stamps have been put on one clock."""
        timeout = min(self.settings.odom_timeout + latency, MAX_TIMEOUT)
        return self._settings().updated({'odom_timeout': timeout, 'stamp_clock': 'shared'})

    def _pass(self, predictor: _P, latency: float | None) -> 'Replay[_P]':
        if self.learned:
            load_learned(self.learned, predictor)
        recording = self.recording
        if latency is None:
            events = progress(recording.as_recorded(), 'as recorded', len(recording))
        else:
            unstamped = zip(recording.events(latency), itertools.repeat(0))
            events = progress(unstamped, f'at {latency:g} s', len(recording))
        localised = recording.streams.keys() >= {'odom', 'pose'}
        return Replay(predictor, events, recording.kind(recording.late), localised=localised)


class Replay(Generic[_P]):
    """One pass over a stream of events, each with its stamp if it is a command that has one."""

    def __init__(
        self,
        predictor: _P,
        events: Iterable[tuple[Event, int]],
        late: str = 'odom',
        *,
        localised: bool = False,
    ) -> None:
        """Take the stream that is `late`, and whether that is a localiser's beside odometry."""
        self.predictor, self.late, self.localised = predictor, late, localised
        self.start = 0  # when the first event was delivered
        self._events = events
        self._disagreement: str | None = None  # the last that showed during the pass
        self._now = 0

    def deliveries(
        self, before: Callable[[Event], None] | None = None
    ) -> Iterator[tuple[Event, bool]]:
        """After each delivery, yield the event and whether it was accepted."""
        checked = 0
        for event, stamp in self._events:
            self.start = self.start or event.now
            if before:
                before(event)
            yield event, deliver(self.predictor, event, stamp)
            self._now = event.now
            if abs(event.now - checked) > POLL_PERIOD_NS:
                checked = event.now
                self._disagreement = self.predictor.disagreement or self._disagreement

    def __iter__(self) -> Iterator[Prediction]:
        """Yield the prediction for each delivery of the late stream, unless there is none.

        If there never is, raise UserError.
        """
        last = None
        for event, _ in self.deliveries():
            found = self.predictor.predict(event.now) if event.is_of(self.late) else None
            if prediction := found and (found.in_map if self.localised else found):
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
