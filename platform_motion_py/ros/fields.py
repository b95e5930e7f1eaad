"""A prediction as the fields of ROS's 3D messages. Each covariance is the input's plus ours."""

import operator
from collections.abc import Sequence

import numpy as np

from ..core import Pose, Prediction, Settings
from ..core.adapters.covariance import repaired
from ..core.adapters.ros_layout import Flat
from ..core.math import quaternion
from ..core.math.quaternion import IDENTITY, Quaternion

# The variance of a height, roll or pitch that the input does not give. A filter would take a
# small one for certainty, and zero would leave the matrix singular.
UNKNOWN_VARIANCE = 1e6
_ZERO_VARIANCE = 1e-20
# Indices into a row-major 6 by 6 covariance.
_PLANAR = 0, 1, 7, 35  # xx, xy, yy and yaw
_NOT_PLANAR = 14, 21, 28  # the variances of z, roll and pitch


def in_map(prediction: Prediction, settings: Settings) -> Prediction | None:
    """Return the prediction in the localiser's frame, if there is a localiser."""
    return prediction if settings.input == 'pose' else prediction.in_map


def placement(prediction: Prediction, at: Pose) -> tuple[float, ...]:
    """Return the position and the quaternion of the input's child frame, at a planar pose."""
    return at.x, at.y, prediction.height, *prediction.orientation(at.theta)


def pose(prediction: Prediction) -> Flat:
    """Return the fields of a PoseWithCovarianceStamped."""
    values = *placement(prediction, prediction.pose), *_pose_covariance(prediction)
    return Flat(prediction.stamp, prediction.frame_id, '', values)


def ellipse(prediction: Prediction) -> Flat:
    """Return the same with the covariance of x, y and yaw alone, which RViz draws flat."""
    total = _pose_covariance(prediction)
    values = *placement(prediction, prediction.pose), *_planar(*[total[i] for i in _PLANAR])
    return Flat(prediction.stamp, prediction.frame_id, '', values)


def odometry(prediction: Prediction, settings: Settings) -> Flat:
    """Return the fields of an Odometry, whose twist is in the input's child frame."""
    (vx, vy, omega), ours, source = prediction.twist, prediction.covariance, prediction.source
    twist, given = (vx, vy, 0.0, 0.0, 0.0, omega), source.twist_covariance
    added = _planar(ours.vx, 0.0, ours.vy, ours.omega)
    unpredicted: Sequence[int] = _NOT_PLANAR
    if settings.twist_frame == 'world' and given:
        body = quaternion.normalized(source.orientation)
        to_body = quaternion.inverse(body or quaternion.from_yaw(prediction.pose.theta))
        given = _rotated(repaired(tuple(given)), to_body, IDENTITY)
    if prediction.askew != IDENTITY:
        back = quaternion.inverse(prediction.askew)
        twist = *quaternion.apply(back, twist[:3]), *quaternion.apply(back, twist[3:])
        added = _rotated(added, back, back)
        unpredicted = [i for i in range(0, 36, 7) if added[i] < _ZERO_VARIANCE]
    values = *pose(prediction).values, *twist, *_sum(given, added, unpredicted)
    return Flat(prediction.stamp, prediction.frame_id, prediction.child_frame_id, values)


def _pose_covariance(prediction: Prediction) -> list[float]:
    ours = _planar(*prediction.covariance[:4])
    return _sum(prediction.source.pose_covariance, ours, _NOT_PLANAR)


def _planar(xx: float, xy: float, yy: float, yaw: float) -> list[float]:
    matrix = [0.0] * 36
    matrix[0], matrix[1], matrix[6], matrix[7], matrix[35] = xx, xy, xy, yy, yaw
    return matrix


def _sum(given: list[float] | None, ours: list[float], unpredicted: Sequence[int]) -> list[float]:
    total = list(map(operator.add, repaired(tuple(given)), ours)) if given else ours
    for index in unpredicted:
        if total[index] < _ZERO_VARIANCE:
            total[index] = UNKNOWN_VARIANCE
    return total


def _rotated(covariance: Sequence[float], linear: Quaternion, angular: Quaternion) -> list[float]:
    rotation = np.zeros((6, 6))
    for block, turn in (np.s_[:3, :3], linear), (np.s_[3:, 3:], angular):
        rotation[block] = np.transpose([quaternion.apply(turn, u) for u in np.eye(3).tolist()])
    rotated = rotation @ np.reshape(covariance, (6, 6)) @ rotation.T
    return list((0.5 * (rotated + rotated.T)).ravel().tolist())
