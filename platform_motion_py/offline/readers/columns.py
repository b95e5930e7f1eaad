"""What a column of a table may be called, and the units that it may be in."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...core.config.errors import UserError

Units = Mapping[str, float]  # what to multiply by, for each spelling


def _spelled(*groups: tuple[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in groups for name in names.split()}


def _per_second(units: Units, *endings: str) -> dict[str, float]:
    return {name + ending: factor for name, factor in units.items() for ending in endings}


TIME = _spelled(
    ('s sec secs second seconds', 1.0),
    ('ms msec millis milliseconds', 1e-3),
    ('us usec micros microseconds', 1e-6),
    ('ns nsec nanos nanoseconds', 1e-9),
)
LENGTH = _spelled(
    ('m meter meters metre metres', 1.0), ('cm', 1e-2), ('mm', 1e-3), ('km', 1e3), ('ft', 0.3048)
)
ANGLE = _spelled(
    ('rad radian radians', 1.0), ('mrad', 1e-3), ('deg degree degrees °', math.pi / 180)
)
_RATE = '/s', '/sec', 'ps', 's', 's-1'
SPEED = _per_second(LENGTH, *_RATE) | _spelled(('km/h kmh kph', 1 / 3.6), ('mph', 0.44704))
TURN = _per_second(ANGLE, *_RATE) | {'1/s': 1.0, 'dps': math.pi / 180, 'rpm': math.pi / 30}
ACCELERATION = _per_second(LENGTH, '/s2', '/s/s', 'ps2', 's2', 's-2') | {'g': 9.80665}


class Column(NamedTuple):
    """A column that is wanted. Its `aliases` are separated by spaces."""

    name: str
    units: Units = {}  # noqa: RUF012
    aliases: str = ''
    required: bool = False
    parse: Callable[[str], float] = float

    def heading(self, cell: str) -> tuple[int, str] | None:
        """If a header's cell names this column, return the alias's rank and the unit."""
        name, *unit = re.split(r'[(\[{]', cell, maxsplit=1)
        name = plain(name)
        for rank, spelling in enumerate(map(plain, (self.name, *self.aliases.split()))):
            rest = name.removeprefix(spelling)
            if name == spelling:
                return rank, plain(unit[0]) if unit else ''
            if rest != name and (suffix := re.sub('^(/|in)', '', rest)) in self.units:
                return rank, suffix
        return None

    def factor(self, unit: str) -> float:
        """Return what to multiply by; raise UserError for a unit that is not of this quantity."""
        if unit in ('', '-', '1'):
            return 1.0
        if unit not in self.units:
            usual = next((name for name, factor in self.units.items() if factor == 1.0), 'no unit')
            raise UserError(
                f'{self.name} is in {unit[:20]!r}, which is not understood: give it in {usual}'
            )
        return self.units[unit]


def plain(text: str) -> str:
    """Return a name or a unit without its case, word breaks, brackets or comment mark."""
    text = unicodedata.normalize('NFKC', text).lower().replace('\N{GREEK SMALL LETTER MU}', 'u')
    return re.sub(r'[\s_.^*()\[\]{}]', '', text).lstrip('#%')
