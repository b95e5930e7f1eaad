"""Drives the predictor through a simulated 24 hours, and prints memory and error as it goes."""

import resource

from platform_motion_py.core import Predictor, Twist
from platform_motion_py.core.delivery import delayed
from platform_motion_py.sim.base import BaseModel, SimulatedBase, course, drive

HOURS = 24
STEP = 0.025  # s; coarse, or simulating the base would take longer than predicting it
START = 1_800_000_000 * 10**9  # ns; as large as real stamps are


def main() -> None:
    """Predict after each message: 20 Hz odometry, 0.2 to 0.24 s late."""
    predictor, minute, ratios = Predictor(), 1, []
    events = drive(SimulatedBase(BaseModel(step=STEP)), course(), 20.0, START)
    for now, content in delayed(events, 0.2, 0.04):
        if isinstance(content, Twist):
            predictor.add_command(content, now)
            continue
        predictor.add_motion(content, now)
        predictor.predict(now)
        if now < START + minute * 60 * 10**9:
            continue
        accuracy = predictor.status(now).accuracy
        ratios.append(accuracy.predicted.position / accuracy.arc.position)
        if minute % 60 == 0:
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            error = sum(ratios) / len(ratios)
            print(
                f"hour {minute // 60:2}: {memory:.1f} MB, {error:.3f} of the arc's error",
                flush=True,
            )
            ratios.clear()
        if minute == HOURS * 60:
            return
        minute += 1


if __name__ == '__main__':
    main()
