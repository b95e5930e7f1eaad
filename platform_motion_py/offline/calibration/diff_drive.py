"""Derives the multipliers of ros2_control's diff_drive_controller from a localiser."""

from ...core import Twist
from ..analysis.recommendation import with_localiser
from .calibrate import Calibration, trained

MAX_SCALE_ERROR = 0.03  # a scale with a larger standard error was not exercised


def advice(calibration: Calibration) -> str:
    """Return YAML comments with the multipliers; '' with no localiser, or for another drive.

    The controller's odometry is v = r (wl + wr) / 2 and omega = r (wr - wl) / b. If the true
    motion is sx v and st omega, the radius r must be multiplied by sx, and b by sx / st.
    """
    setup, sideways = with_localiser(calibration.setup), calibration.fits[1]
    recording = setup.recording
    steered = not isinstance(recording.first('cmd'), Twist | None)
    if steered or sideways.lowest or sideways.highest or recording.late == recording.lead:
        return ''
    model = trained(setup).base_model
    if model is None or model.wheels is None:
        return ''
    linear, angular = model.wheels.scale_x, model.wheels.scale_theta
    if max(linear.error, angular.error) > MAX_SCALE_ERROR or min(linear.value, angular.value) <= 0:
        return "\n# For diff_drive_controller's multipliers, record more driving and turning.\n"
    return (
        f'\n# By the localiser, the base travels {linear.value:.3f} +- {linear.error:.3f} of what '
        f'its odometry reports,\n# and turns {angular.value:.3f} +- {angular.error:.3f}. If that '
        'odometry is from diff_drive_controller, multiply\n# its present multipliers (1.0 by '
        'default) by these, and then calibrate again:\n'
        f'#   left_wheel_radius_multiplier: {linear.value:.4f}\n'
        f'#   right_wheel_radius_multiplier: {linear.value:.4f}\n'
        f'#   wheel_separation_multiplier: {linear.value / angular.value:.4f}\n'
    )
