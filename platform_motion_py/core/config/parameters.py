"""Dataclass fields that describe and check themselves.

Each parameter is declared once, as such a field. The node's declarations, the checks at start-up
and at run time, the offline commands and the reference table all come from there.
"""

import contextlib
import dataclasses
import difflib
import math
import numbers
import reprlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

from .errors import ParameterError

_T = TypeVar('_T')


@dataclasses.dataclass(frozen=True, slots=True)
class Spec:
    """What one parameter means and may hold. Its type is that of its default."""

    default: Any
    description: str
    live: bool = False
    bounds: tuple[float, float] | None = None
    choices: Sequence[str | bool] = ()

    @property
    def constraint(self) -> str:
        """The allowed values in words, or nothing if the type says it all."""
        if self.bounds:
            return f'{self.bounds[0]:g} to {self.bounds[1]:g}'
        return ', '.join(str(choice).lower() for choice in self.choices)

    def check(self, name: str, value: object) -> Any:
        """Return `value` in this parameter's own type, or raise ParameterError."""
        if isinstance(self.default, float):
            number = as_number(name, value)
            if self.bounds and not self.bounds[0] <= number <= self.bounds[1]:
                raise ParameterError(f'{name} must be from {self.constraint}, not {number:g}')
            return number
        if isinstance(self.default, tuple):
            # `ros2 param dump` writes an unset value as null, which ROS reads back as text.
            if value in (None, 'null'):
                return ()
            if isinstance(value, str) or not isinstance(value, Sequence):
                raise ParameterError(
                    f'{name} must be a list of numbers, not {reprlib.repr(value)}'
                )
            return tuple(as_number(name, item) for item in value)
        if self.choices:
            # A launch argument gives a Boolean choice as text.
            for choice in self.choices:
                if value is choice or (isinstance(value, str) and value == str(choice).lower()):
                    return choice
            raise ParameterError(
                f'{name} must be one of {self.constraint}, not {reprlib.repr(value)}'
            )
        if not isinstance(value, type(self.default)):
            kind = 'true or false' if isinstance(self.default, bool) else 'text'
            raise ParameterError(f'{name} must be {kind}, not {reprlib.repr(value)}')
        return value


def parameter(
    default: _T,
    description: str,
    *,
    live: bool = False,
    bounds: tuple[float, float] | None = None,
    choices: Sequence[str | bool] = (),
) -> _T:
    """Declare a dataclass field as a parameter."""
    spec = Spec(default, description, live, bounds, choices)
    return dataclasses.field(default=default, metadata={'spec': spec})


def specs(table: Any) -> dict[str, Spec]:
    """Return the parameters of a dataclass, in order."""
    return {field.name: field.metadata['spec'] for field in dataclasses.fields(table)}


def suggestion(name: str, known: Collection[str], likeness: float = 0.8) -> str | None:
    """Say which of the known names was probably meant, if any is near."""
    for meant in difflib.get_close_matches(name.lower(), known, n=1, cutoff=likeness):
        return f'{name} is not a parameter; did you mean {meant}?'
    return None


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    """Raise ParameterError for a name that is not among the known."""
    for name in names:
        if name not in known:
            raise ParameterError(suggestion(str(name), known) or f'{name} is not a parameter')


def as_number(name: str, value: object) -> float:
    """Return a finite float. Text counts, because YAML 1.1 reads `5e-06` as text."""
    number = math.nan
    if isinstance(value, (numbers.Real, str)) and not isinstance(value, bool):
        with contextlib.suppress(ValueError, OverflowError):
            number = float(value)
    if not math.isfinite(number):
        raise ParameterError(f'{name} must be a finite number, not {reprlib.repr(value)}')
    return number
