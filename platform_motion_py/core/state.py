"""All that has been learned, and its stored form. docs/learned_state.md has the schema."""

import json
import zlib
from collections.abc import Collection, Mapping
from typing import Any, Generic

from .checks.alignment import AlignmentCheck
from .checks.commands import WheelbaseCheck
from .checks.course import CourseCheck
from .checks.gyro import GyroCheck
from .checks.heading import HeadingCheck
from .checks.lag import LAGS
from .checks.rates import RateCheck
from .checks.slope import SlopeCheck
from .config.errors import ParameterError
from .config.limits import LIMIT_SPECS, Limits
from .fusion.corrections import ScanLatency
from .math.packing import unpacked
from .migrations import migrated
from .model.adaptive import AdaptiveModel, Physical
from .model.braking import StopRecord
from .model.envelope import Envelope
from .model.measured_limits import MeasuredLimits
from .model.physical_models import DriveModel, GroundModel
from .model.scoring import RunningErrors
from .model.tuning import Tuning
from .model.uncertainty import Uncertainty

VERSION = 3


class TrackState(Generic[Physical]):
    """What has been learned from one track."""

    def __init__(self, physical: Physical, tuning: Tuning) -> None:
        """Start with nothing learned."""
        self.model: AdaptiveModel[Physical] = AdaptiveModel(physical, tuning)
        self.uncertainty, self.errors = Uncertainty(), RunningErrors()
        self.gyro, self.slope = GyroCheck(), SlopeCheck()

    def export_learned(self) -> dict[str, Any]:
        """Return the parts that are stored."""
        stored = {
            'uncertainty': self.uncertainty.export_learned(),
            'gyro': self.gyro.export_learned(),
        }
        return stored | self.model.export_learned()

    def import_learned(self, data: Mapping[str, Any]) -> None:
        """Restore what `export_learned` gave."""
        self.uncertainty.import_learned(data['uncertainty'])
        self.gyro.import_learned(data['gyro'])
        self.model.import_learned(data)


class LearnedState:
    """The models and the calibrations. They outlast a jump of the clock."""

    def __init__(self, limits: Limits, command_delay: float, tuning: Tuning) -> None:
        """Start from the configuration."""
        self.tuning, self.envelope = tuning, Envelope(limits)
        self.forget_odometry(command_delay)
        self.forget_localiser()
        self.rates, self.course, self.heading = RateCheck(), CourseCheck(), HeadingCheck()
        self.alignment, self.scan = AlignmentCheck(), ScanLatency()
        self.steering = WheelbaseCheck()

    def forget_odometry(self, command_delay: float) -> None:
        """Restart what was learned from the odometry's track."""
        self.odometry = TrackState(DriveModel(self.tuning.step_s), self.tuning)
        self.measured, self.stops = MeasuredLimits(), StopRecord()
        self.configure([*LIMIT_SPECS, 'command_delay'], command_delay)

    def forget_localiser(self) -> None:
        """Restart what was learned from the localiser's track."""
        self.localiser = TrackState(GroundModel(self.tuning.step_s), self.tuning)

    def configure(self, names: Collection[str], command_delay: float) -> None:
        """Restart what depends on these limits or settings, which have just been set."""
        model, self._command_delay = self.odometry.model, command_delay
        model.physical.configure(self.envelope.configured, command_delay, names)
        model.forget_corrections(names)
        self.measured.forget(names)
        if any(name.startswith('decel') for name in names):
            self.stops = StopRecord()

    def export(self) -> dict[str, Any]:
        """Return the stored form, which JSON can hold."""
        state = {
            'configured': self._configured(),
            'envelope': self.envelope.export_learned(),
            'odometry': self.odometry.export_learned(),
            'localiser': self.localiser.export_learned(),
            'alignment': {'shift': self.alignment.shift},
            'steering': {'wheelbase': self.steering.wheelbase},
        }
        return {'version': VERSION, 'checksum': _checksum(state), 'state': state}

    def restore(self, data: Any) -> None:
        """Fill a fresh state from the stored form of any version, or raise ParameterError."""
        version = data.get('version') if isinstance(data, Mapping) else None
        if type(version) is not int or version < 1:
            raise ParameterError('this is not a learned state: it has no version')
        if version > VERSION:
            raise ParameterError(
                f'the learned state is of version {version}, and this release reads up to '
                f'{VERSION}: upgrade the package, or learn afresh'
            )
        try:
            if data['checksum'] != _checksum(data['state']):
                raise ValueError('its checksum does not match')
            state = migrated(data['state'], version)
            self.envelope.import_learned(state['envelope'])
            self.odometry.import_learned(state['odometry'])
            self.localiser.import_learned(state['localiser'])
            shift = unpacked(state['alignment']['shift'], ())
            self.alignment.shift = float(shift.clip(LAGS[0], LAGS[-1]))
            self.steering.wheelbase = abs(float(unpacked(state['steering']['wheelbase'], ())))
            # A setting that has changed since counts as it would have, had it been changed then.
            before = dict(state['configured'])
            changed = [
                k for k, value in self._configured().items() if before.get(k, value) != value
            ]
        except KeyError as error:
            raise ParameterError(f'the learned state is damaged: it lacks {error}') from None
        except (TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ParameterError(f'the learned state is damaged: {error}') from None
        self.envelope.set_limits(self.envelope.configured, changed)
        self.configure(changed, self._command_delay)

    def _configured(self) -> dict[str, float]:
        return self.envelope.configured.resolved().as_dict() | {
            'command_delay': self._command_delay
        }


def _checksum(state: Any) -> int:
    return zlib.crc32(json.dumps(state, sort_keys=True).encode())
