"""Latitude and longitude to a local east-north plane. All angles are in radians."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

from .faults import BadInput

if TYPE_CHECKING:
    import pyproj


class Fix(NamedTuple):
    """A place on the WGS 84 ellipsoid, with its altitude in metres."""

    latitude: float
    longitude: float
    altitude: float = 0.0


def from_degrees(latitude: float, longitude: float, altitude: float) -> Fix:
    """Return the fix at coordinates given in degrees."""
    return Fix(math.radians(latitude), math.radians(longitude), altitude)


def check_fix(latitude: float, longitude: float, previous: Fix | None) -> None:
    """Raise BadInput for coordinates off the Earth, or zeros sent in place of a fix.

    A zero is real only where the `previous` fix was within a kilometre or so of that line.
    """
    if not (abs(latitude) <= math.pi / 2 and abs(longitude) <= math.tau):
        raise BadInput(
            'fix dropped: impossible',
            f'latitude {latitude:g} rad and longitude {longitude:g} rad are not on Earth: '
            'check the receiver, and the units',
        )
    near = 2e-4
    if (latitude == 0.0 and (previous is None or abs(previous.latitude) > near)) or (
        longitude == 0.0 and previous is not None and abs(previous.longitude) > near
    ):
        raise BadInput(
            'fix dropped: zero coordinate',
            'a latitude or longitude of exactly 0 is taken as no fix; to start there, set datum',
        )


def to_plane(origin: Fix, latitude: float, longitude: float) -> tuple[float, float, float]:
    """Return east and north of `origin`, and the angle from the plane's north to true north.

    The projection is azimuthal equidistant, so it has no zones and no seam at the antimeridian.
    """
    out, back, distance = _ellipsoid().inv(
        origin.longitude, origin.latitude, longitude, latitude, radians=True
    )
    convergence = math.remainder(back + math.pi - out, math.tau) if distance else 0.0
    return distance * math.sin(out), distance * math.cos(out), convergence


def displaced(fix: Fix, east: float, north: float) -> Fix:
    """Return the place so many metres east and north of `fix`."""
    if not east and not north:
        return fix
    longitude, latitude, _ = _ellipsoid().fwd(
        fix.longitude, fix.latitude, math.atan2(east, north), math.hypot(east, north), radians=True
    )
    return Fix(latitude, longitude, fix.altitude)


@functools.cache
def _ellipsoid() -> 'pyproj.Geod':
    import pyproj  # Here, so that a robot on wheel odometry does not carry it in memory.

    return pyproj.Geod(ellps='WGS84')
