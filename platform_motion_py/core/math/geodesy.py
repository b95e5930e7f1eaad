"""Latitude and longitude to a local east-north plane. All angles are in radians."""

import functools
import math
from typing import TYPE_CHECKING, NamedTuple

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
