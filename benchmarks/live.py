"""Benchmarks of the live node. Run them with scripts/ros-env, on an otherwise idle machine."""

import argparse
import sys

import numpy as np
import rclpy
from rig import PROGRAMS, Load, Result, measure
from tables import head, row

CAPPED_RATES_HZ = {200.0: 40.0, 1000.0: 20.0}  # the lowest output rate, by the rate of the IMU
CAPPED_GAP_S = 0.25


def compare(load: Load, seconds: float, rounds: int) -> None:
    """Run the plain node and ours in turn, and print each figure with the ratio of the two."""
    runs: dict[str, list[Result]] = {program: [] for program in PROGRAMS}
    for _ in range(rounds):
        for program, results in runs.items():
            results += [result for (result,) in measure(program, load, seconds)]
    plain, ours = (_figures(results, timing=not load.clock) for results in runs.values())
    head('', 'Plain', 'Ours', 'Ratio')
    for name in plain:
        row(name, f'{plain[name]:.2f}', f'{ours[name]:.2f}', f'{ours[name] / plain[name]:.2f}')


def _figures(results: list[Result], *, timing: bool) -> dict[str, float]:
    figures = {
        'CPU (% of a core)': 100.0 * np.mean([result.cpu for result in results]),
        'Resident memory (MB)': np.mean([result.memory for result in results]),
        'Rate (Hz)': np.mean([result.rate for result in results]),
    }
    series = {
        'Jitter': ([result.jitter for result in results], (50, 99)),
        'Delay': ([result.delays['pose_stamped'] for result in results], (50, 99)),
        'Tick': ([result.ticks for result in results], (50, 99, 99.9)),
    }
    for name, (values, shares) in series.items() if timing else ():
        for share in shares:
            figures[f'{name}, {share} % (ms)'] = np.percentile(np.concatenate(values), share)
    return figures


def cost(rounds: int) -> None:
    """CPU, memory, jitter and delay beside the plain node's, at 100 Hz in and out."""
    compare(Load(), 15.0, rounds)


def sensors(rounds: int) -> None:
    """Like cost, with a 10 Hz pose and a 200 Hz IMU in and map_pose out, for both nodes."""
    compare(Load(sensors=True), 15.0, rounds)


def tf(rounds: int) -> None:
    """Like cost, with the localiser on a /tf that carries 20 other transforms at 50 Hz."""
    compare(Load(tf=True), 15.0, rounds)


def clock(rounds: int) -> None:
    """CPU and memory beside the plain node's, under a 1 kHz /clock."""
    compare(Load(clock=True), 15.0, rounds)


def rates(_: int) -> None:
    """Odometry in and predictions out at rising rates, up to the highest allowed."""
    for rate in 250.0, 500.0, 1000.0:
        for program in PROGRAMS:
            ((result,),) = measure(program, Load(odometry=rate, rate=rate), 10.0)
            print(
                f'{rate:6.0f} Hz: {program:6} holds {result.rate:.0f} Hz at {result.cpu:.0%} CPU'
            )


def capped(_: int) -> None:
    """On a fifth of a core, with 50 Hz odometry, a pose and an IMU; fails on a missed target."""
    head('IMU (Hz)', 'Rate (Hz)', 'Target', 'Heartbeat gap (s)', 'TF gap (s)', 'CPU', 'Error (mm)')
    met = True
    for imu, target in CAPPED_RATES_HZ.items():
        load = Load(odometry=50.0, rate=50.0, sensors=True, imu=imu, cap=0.2)
        ((result,),) = measure('ours', load, 30.0)
        gaps = result.gaps['heartbeat'], result.gaps['tf']
        rates = f'{imu:g}', f'{result.rate:.1f}', f'{target:g}'
        row(*rates, *(f'{gap:.2f}' for gap in gaps), f'{result.cpu:.1%}', f'{result.error:.1f}')
        met &= result.rate >= target and max(gaps) <= CAPPED_GAP_S
    if not met:
        sys.exit(f'a rate is under its target, or a gap is over {CAPPED_GAP_S} s')


def fleet(_: int) -> None:
    """Ten robots on ten courses in ten namespaces; a node that heard another would be far out."""
    (results,) = measure('ours', Load(robots=10), 20.0)
    for number, result in enumerate(results):
        print(f'robot {number}: {_line(result)}')


def soak(_: int) -> None:
    """Ten minutes of driving with a pose and an IMU, minute by minute."""
    for minute, (result,) in enumerate(measure('ours', Load(sensors=True), 60.0, spans=10), 1):
        print(f'minute {minute:2}: {_line(result)}', flush=True)


def _line(result: Result) -> str:
    return (
        f'{result.rate:.1f} Hz, {result.cpu:.1%} CPU, {result.memory:.1f} MB, error '
        f'{result.error:.2f} mm ({result.arrival_error:.1f} without prediction)'
    )


if __name__ == '__main__':
    benchmarks = {
        function.__name__: function
        for function in (cost, sensors, tf, clock, rates, capped, fleet, soak)
    }
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog='\n'.join(f'{name:9}{function.__doc__}' for name, function in benchmarks.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument('benchmark', choices=benchmarks)
    parser.add_argument(
        '--rounds', type=int, default=4, help='of cost, sensors, tf, clock (default: 4)'
    )
    options = parser.parse_args()
    rclpy.init(args=[])
    benchmarks[options.benchmark](options.rounds)
    rclpy.shutdown()
