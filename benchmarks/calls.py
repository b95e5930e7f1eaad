"""Prints the CPU time of the library's calls, and of bytes against rclpy's message objects."""

import argparse
import collections
import functools
import time
from collections.abc import Callable

import numpy as np
from tables import head, row

from platform_motion_py.core import Predictor, Twist
from platform_motion_py.core.delivery import delayed, deliver
from platform_motion_py.sim.base import BaseModel, Sensors, SimulatedBase, course, drive

SECOND = 10**9
FIRST_PREDICT = '`predict`, after an input'
LOADS = {'Odometry': Sensors(), 'With pose and IMU': Sensors(pose_rate=10.0, imu_rate=200.0)}


def cost(call: Callable[[], object], number: int = 1) -> float:
    """Return the CPU time of a call in microseconds."""
    begun = time.thread_time()
    for _ in range(number):
        call()
    return (time.thread_time() - begun) / number * 1e6


def questions(predictor: Predictor, now: int) -> dict[str, Callable[[], object]]:
    """Return the calls to time, in order. The first runs the model, and the second reuses that."""
    now += SECOND // 1000
    stamps = [now + i * SECOND // 10 for i in range(21)]
    plan = [(stamp, Twist(0.5, 0.0, 0.05 * i)) for i, stamp in enumerate(stamps[:-1])]
    plans = np.linspace((0.5, 0.0, -1.0), (0.5, 0.0, 1.0), 1000)[:, None].repeat(40, axis=1)
    return {
        FIRST_PREDICT: lambda: predictor.predict(now),
        '`predict` again': lambda: predictor.predict(now + SECOND // 1000),
        '`stop`': lambda: predictor.stop(now),
        '`state_at`, 1 s ago': lambda: predictor.state_at(now - SECOND),
        '`state_at`, 0.5 s ahead': lambda: predictor.state_at(now + SECOND // 2),
        '`rollout`, 1 command, 1 stamp at 2 s': lambda: predictor.rollout(plan[:1], stamps[-1:]),
        '`rollout`, 20 commands, 20 stamps to 2 s': lambda: predictor.rollout(plan, stamps[1:]),
        '`rollouts`, 1,000 plans of 40 steps': lambda: predictor.rollouts(now, plans, 0.05),
    }


def library() -> None:
    """Time the questions once a second, and each input, over two simulated minutes."""
    for title, sensors in LOADS.items():
        predictor, due = Predictor(), 11 * SECOND
        begun = np.array((time.process_time(), time.thread_time()))
        asked, fed = collections.defaultdict(list), collections.defaultdict(list)
        events = drive(SimulatedBase(BaseModel()), course(), 100.0, SECOND, sensors)
        for event in delayed(delayed(events, 0.1), 0.2, stream='pose'):
            fed[event.stream].append(cost(functools.partial(deliver, predictor, event)))
            if event.now > 121 * SECOND:
                break
            if event.now > due and event.stream == 'odom':
                due += SECOND
                for name, call in questions(predictor, event.now).items():
                    asked[name].append(cost(call))
        head(title, 'Median (µs)', 'Ratio to `predict`', '99.9 % (µs)')
        unit = np.median(asked[FIRST_PREDICT])
        for name, costs in asked.items():
            row(name, f'{np.median(costs):.0f}', f'{np.median(costs) / unit:.1f}', '')
        methods = {'odom': 'motion', 'cmd': 'command', 'pose': 'pose', 'imu': 'imu'}
        for stream, costs in fed.items():
            median, worst = np.percentile(costs, (50, 99.9))
            row(
                f'`add_{methods[stream]}`', f'{median:.0f}', f'{median / unit:.1f}', f'{worst:.0f}'
            )
        whole, own = (time.process_time(), time.thread_time()) - begun
        added = max(whole / own - 1.0, 0.0)
        print(f'\nOther threads, such as those of BLAS, added {added:.0%} of CPU time.')


def serialization() -> None:
    """Time reading and writing the hot messages both ways, with no transport. It needs ROS."""
    from nav_msgs.msg import Odometry
    from rclpy.serialization import deserialize_message, serialize_message
    from sensor_msgs.msg import Imu

    from platform_motion_py.core.adapters.ros_layout import IMU, ODOMETRY, Flat, flatten
    from platform_motion_py.ros import wire

    def flat(kind: str) -> Flat:
        return Flat(SECOND, 'odom', 'base_link', [0.1 * i for i in range(wire.LAYOUTS[kind][1])])

    def written(fields: Flat) -> bytes:
        """Fill an Odometry as a node would by hand, which is quicker than `wire.build`."""
        message, values = Odometry(), fields.values
        header, pose, twist = message.header, message.pose.pose, message.twist.twist
        header.stamp.sec, header.stamp.nanosec = divmod(fields.stamp, SECOND)
        header.frame_id, message.child_frame_id = fields[1:3]
        pose.position.x, pose.position.y, pose.position.z = values[:3]
        turn = pose.orientation
        turn.x, turn.y, turn.z, turn.w = values[3:7]
        twist.linear.x, twist.linear.y, twist.linear.z = values[43:46]
        twist.angular.x, twist.angular.y, twist.angular.z = values[46:49]
        message.pose.covariance[:], message.twist.covariance[:] = values[7:43], values[49:]
        return serialize_message(message)

    fields = flat(ODOMETRY)
    odometry, imu = wire.pack(ODOMETRY, fields), wire.pack(IMU, flat(IMU))
    pairs = {
        'Read `Odometry`': (
            lambda: flatten(deserialize_message(odometry, Odometry)),
            lambda: wire.unpack(ODOMETRY, odometry),
        ),
        'Read `Imu`': (
            lambda: flatten(deserialize_message(imu, Imu)),
            lambda: wire.unpack(IMU, imu),
        ),
        'Write `Odometry`': (lambda: written(fields), lambda: wire.pack(ODOMETRY, fields)),
    }
    head('Message', 'Objects (µs)', 'Bytes (µs)', 'Ratio')
    for name, pair in pairs.items():
        objects, packed = np.median(
            [[cost(call, 200) for call in pair] for _ in range(15)], axis=0
        )
        row(name, f'{objects:.1f}', f'{packed:.1f}', f'{packed / objects:.2f}')


if __name__ == '__main__':
    benchmarks = {'library': library, 'serialization': serialization}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('benchmark', nargs='?', choices=benchmarks, help='default: both')
    chosen = parser.parse_args().benchmark
    for benchmark in [benchmarks[chosen]] if chosen else benchmarks.values():
        benchmark()
