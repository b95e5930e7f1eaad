"""The picture of a simulated robot that is steered on a late pose, and on a predicted one."""

import numpy as np
from matplotlib.figure import Figure

from ..core import Predictor, Settings
from ..core.math.history import Array
from ..sim import steering

_COLOURS = '#888888', '#e69f00', '#0072b2'
OURS, TRUE = 'platform_motion', 'the true pose'


def baseline_trails(latency: float, duration: float) -> dict[str, Array]:
    """Return the trails of the same robot, steered on each of the baseline poses."""
    arc = Settings(model='constant_twist', odom_timeout=latency + 1.0)
    return {
        'the late pose': steering.steer(Predictor(arc), latency, duration=duration, late=True),
        'a constant twist': steering.steer(Predictor(arc), latency, duration=duration),
        TRUE: steering.steer(None, 0.0, duration=duration),
    }


def draw(trails: dict[str, Array], latency: float) -> Figure:
    """Draw each trail but the true pose's over the path."""
    shown = {name: trail for name, trail in trails.items() if name != TRUE}
    figure = Figure((9, 4.6), constrained_layout=True)
    x = np.linspace(0.0, max(1.0, *(trail[:, 1].max() for trail in shown.values())), 600)
    panels = figure.subplots(len(shown), sharex=True, sharey=True)
    for axes, (name, trail), colour in zip(panels, shown.items(), _COLOURS, strict=True):
        axes.plot(trail[:, 1], trail[:, 2], color=colour, linewidth=2.5)
        axes.plot(x, steering.path(x)[0], '--', color='black', linewidth=0.8)
        error = steering.tracking_error(trail) * 1e3
        axes.set_title(
            f'Steered on {name}: {error:.0f} mm from the path', loc='left', fontsize='medium'
        )
        axes.set(ylabel='y (m)', xlim=(x[0], x[-1]))
    axes.set(xlabel='x (m)')
    figure.suptitle(f'A simulated robot follows the dashed path, with odometry {latency:g} s late')
    return figure
