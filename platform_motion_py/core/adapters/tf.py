"""Turns the transforms on TF into odometry, a localiser's corrections and sensors' mountings."""

from collections.abc import Iterable

from ..config.settings import Settings
from ..diagnostics.faults import BadInput, Faults
from ..math.quaternion import Rigid
from .frames import FrameTree, checked, rigid
from .message import PlatformMotionMessage, Transform, is_base
from .ros_layout import Flat

PREDICTED = '_predicted'  # ends the default name of our own frame
LISTED = 8  # frames that a warning names


class TfInput:
    """Picks what the predictor needs out of /tf and /tf_static, for the node and for bags."""

    def __init__(self, settings: Settings, faults: Faults) -> None:
        """Start with no frames. Those of the settings apply until odometry names its own."""
        self.odom_frame, self.base_frame = (
            frame.lstrip('/') for frame in (settings.odom_frame, settings.base_frame)
        )
        self._named = bool(self.base_frame)
        # Where ours stands in for the base's own transform, only its sender can tell it apart.
        own = settings.predicted_frame.lstrip('/')
        self._own = '' if is_base(own) or own == self.base_frame else own
        self._tree, self._faults = FrameTree(), faults
        self._moving: list[str] = []  # the children of the odometry's frame that were received

    def follow(self, odometry: PlatformMotionMessage) -> None:
        """Take the frames of odometry that comes on a topic."""
        self.odom_frame = odometry.frame_id.lstrip('/') or self.odom_frame
        if not self._named:
            self.base_frame = odometry.child_frame_id.lstrip('/')

    def add(self, links: Iterable[Flat], *, static: bool = False) -> list[Flat]:
        """Add the transforms of one message, and return those that are valid and not ours."""
        kept = []
        for given in links:
            if given.child_frame_id == self._own or given.child_frame_id.endswith(PREDICTED):
                continue
            try:
                kept.append(link := checked(given))
                self._tree.add(link, static=static)
            except BadInput as fault:
                self._faults.drop('tf', fault)
        return kept

    def odometry(self, link: Flat) -> PlatformMotionMessage | None:
        """Return the base's pose in the odometry's frame, if this link moves it."""
        stamp, parent, child, _ = link
        if parent == self.odom_frame:
            if not self._named and child not in self._moving and len(self._moving) < LISTED:
                self._moving.append(child)
                self.base_frame = next(filter(is_base, self._moving), self._moving[0])
            if child == self.base_frame:
                return _message(stamp, parent, child, rigid(link))
        if self._named and (path := self._tree.path(self.odom_frame, self.base_frame)):
            # Of several moving links, that nearest the base is the odometry and sets the pace.
            moving = [frame for frame, _ in path if frame not in self._tree.static]
            if moving[-1:] == [child] and self._tree.links[child] is link:
                return _message(stamp, self.odom_frame, self.base_frame, self._tree.along(path))
        return None

    def correction(self, link: Flat) -> PlatformMotionMessage | None:
        """Return a link as a localiser's transform, if it leads to the odometry's frame."""
        stamp, parent, child, _ = link
        if child != self.odom_frame or parent in (child, self.base_frame) or is_base(parent):
            return None
        return _message(stamp, parent, child, rigid(link))

    def static_correction(self) -> PlatformMotionMessage | None:
        """Return the transform to the odometry's frame, with no stamp, if that is static."""
        if self.odom_frame not in self._tree.static:
            return None
        return self.correction(self._tree.links[self.odom_frame]._replace(stamp=0))

    def mount(self, pose: PlatformMotionMessage) -> None:
        """Give a pose its mounting, if static transforms join its child frame to the base."""
        sensor, tree = pose.child_frame_id.lstrip('/'), self._tree
        if not sensor or sensor == self.base_frame or (not self.base_frame and is_base(sensor)):
            return
        frames = {*tree.static, *(tree.links[child].frame_id for child in tree.static)}
        bases = sorted(filter(is_base, frames), reverse=True)  # base_link before base_footprint
        for base in [self.base_frame] if self.base_frame else bases:
            path = tree.path(base, sensor)
            if path and all(frame in tree.static for frame, _ in path):
                origin, rotation = tree.along(path)
                pose.sensor_descriptor.transform.stack = [Transform(0, 0, [*origin], [*rotation])]
                pose.child_frame_id = base
                return

    def check(self, *, odometry: bool, correction: bool) -> None:
        """Count and name whichever of these transforms is not among those that were received."""
        links, odom, base = self._tree.links, self.odom_frame, self.base_frame
        known = ', '.join(f'{link.frame_id} to {to}' for to, link in [*links.items()][:LISTED])
        if odometry and len(self._moving) > 1 and sum(map(is_base, self._moving)) != 1:
            frames = ' and '.join(self._moving)
            self._faults.note('doubted: several moving frames', 'tf', frames=frames, base=base)
        if not known:
            return
        if odometry and not self._moving and not (base and self._tree.path(odom, base)):
            wanted = f"from '{odom}' to '{base or 'a base'}'"
        elif correction and not (odom in links and self.correction(links[odom])):
            wanted = f"to '{odom}'"
        else:
            return
        self._faults.note('missed: no such frame', 'tf', known=known, wanted=wanted)


def _message(stamp: int, parent: str, child: str, transform: Rigid) -> PlatformMotionMessage:
    return PlatformMotionMessage(
        timestamp=stamp // 1000,
        position=list(transform.origin),
        orientation=list(transform.rotation),
        frame_id=parent,
        child_frame_id=child,
    )
