"""The tree of TF frames, with the newest transform of each. It needs no tf2_ros."""

import math

from ..diagnostics.faults import BadInput
from ..math import quaternion
from ..math.quaternion import Rigid
from .ros_layout import Flat

MAX_FRAMES = 2000  # further ones are ignored, should a publisher make up new names for ever


class FrameTree:
    """Each frame's link to its parent, as a `Flat` of origin and quaternion."""

    def __init__(self) -> None:
        """Start with no frames."""
        self.links: dict[str, Flat] = {}  # by child
        self.static: set[str] = set()  # the children whose links never change
        self._paths: dict[tuple[str, str], list[tuple[str, bool]] | None] = {}

    def add(self, link: Flat, *, static: bool) -> None:
        """Add a checked link; raise BadInput if it would close a cycle."""
        _, parent, child, _ = link
        known = self.links.get(child)
        if known is None or known.frame_id != parent or static:
            if child in self._ancestry(parent):
                raise BadInput('cycle', parent=parent, child=child)
            if len(self.links) >= MAX_FRAMES or (child in self.static and not static):
                return
            self._paths.clear()
            if static:
                self.static.add(child)
        self.links[child] = link

    def path(self, source: str, target: str) -> list[tuple[str, bool]] | None:
        """Return the links that join two frames, as (child, whether it is followed downward)."""
        if (source, target) not in self._paths:
            up, down = self._ancestry(source), self._ancestry(target)
            joined = up[-1] == down[-1]
            if len(self._paths) >= MAX_FRAMES:
                self._paths.clear()
            self._paths[source, target] = (
                [(frame, False) for frame in up if frame not in down]
                + [(frame, True) for frame in down[::-1] if frame not in up]
                if joined
                else None
            )
        return self._paths[source, target]

    def along(self, path: list[tuple[str, bool]]) -> Rigid:
        """Return the pose of a path's last frame in its first."""
        total = Rigid()
        for child, downward in path:
            step = rigid(self.links[child])
            total = total.then(step if downward else step.inverted())
        return total

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while link := self.links.get(frames[-1]):
            frames.append(link.frame_id)
        return frames


def checked(link: Flat) -> Flat:
    """Return a link with no slash before its frames, which ROS 1 allowed; raise BadInput."""
    stamp, parent, child, values = link
    if not (math.hypot(*values[:3]) < 1e9 and 0.1 < math.hypot(*values[3:]) < 10.0):
        raise BadInput('no transform', parent=parent, child=child, values=list(values))
    if parent[:1] == '/' or child[:1] == '/':
        link = Flat(stamp, parent.lstrip('/'), child.lstrip('/'), values)
    if link.frame_id == link.child_frame_id:
        raise BadInput('cycle', parent=parent, child=child)
    return link


def rigid(link: Flat) -> Rigid:
    """Return a checked link's transform."""
    x, y, z, *rotation = link.values
    return Rigid((x, y, z), quaternion.normalized(rotation) or quaternion.IDENTITY)
