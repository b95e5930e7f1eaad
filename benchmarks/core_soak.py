"""Drives the predictor through simulated hours, and prints memory and error as it goes."""

import argparse
import resource
import time

import numpy as np
from tables import head, row

from platform_motion_py.core import Predictor, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course, drive

# A coarse step, or simulating the base would take longer than predicting it.
BASE = BaseModel(step=0.025, traction=Twist(0.95, 1.0, 0.8))
SENSORS = Sensors(pose_rate=5.0, imu_rate=50.0)
START = 1_800_000_000 * 10**9  # ns; as large as real stamps are
MINUTE = 60 * 10**9
ROWS = 6


def main(hours: float) -> None:
    """Predict after each odometry message: 20 Hz and 0.2 s late, with poses 0.4 s late."""
    predictor, minute, ratios, cpu = Predictor(), 1, [], time.process_time()
    span = max(1, round(hours * 60 / ROWS))
    events = drive(SimulatedBase(BASE), course(), 20.0, START, SENSORS)
    head('Minute', 'Peak memory (MB)', 'CPU (s a minute)', 'Odometry error', 'Map error (mm)')
    for event in delayed(delayed(events, 0.2, 0.04), 0.4, 0.1, 'pose'):
        deliver(predictor, event)
        if event.is_of('odom'):
            predictor.predict(event.now)
        if event.now < START + minute * MINUTE:
            continue
        status = predictor.status(event.now)
        own, in_map = status.accuracy, status.map_accuracy
        ratios.append((own.predicted.position / own.arc.position, in_map.predicted.position))
        if minute % span == 0:
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            (ratio, miss), spent = np.mean(ratios, axis=0), (time.process_time() - cpu) / span
            row(minute, f'{memory:.1f}', f'{spent:.2f}', f'{ratio:.3f}', f'{miss * 1e3:.1f}')
            ratios, cpu = [], time.process_time()
        if minute == ROWS * span:
            return
        minute += 1


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('hours', nargs='?', type=float, default=24.0, help='default: 24')
    main(parser.parse_args().hours)
