"""The `platform_motion` command.

What only some runs need is imported where it is used, since imports are much of a short run.
"""

import argparse
import contextlib
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from ..core import Limits, Settings
from ..core.config.errors import UserError
from ..core.config.settings import MODELS
from ..files import written_whole
from ..usage import Parser, distance, latency
from .analysis.replay import Setup
from .readers.loading import check_outputs, load
from .recording import Topics
from .timing import without_clock_steps

DEFAULT_TOLERANCE_M = 0.02  # under half a cell of Nav2's usual costmap

_Command = Callable[[argparse.Namespace, Setup], None]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    options = _parser().parse_args(arguments)
    # As an exception, so that an unfinished output file is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        settings, limits = _parameters(options.params)
        settings = settings.updated({'model': options.model or settings.model})
        topics = Topics(
            options.odom_topic, options.cmd_topic, options.pose_topic, options.imu_topic
        )
        if settings.input == 'pose' and topics.pose and topics.odom is None:
            topics = topics._replace(odom='')
        given = options.params, settings.nav2_params_file, options.learned, topics.pose
        outputs = options.out, options.learned_out, options.nav2
        check_outputs(outputs, options.recording, given)
        # A recording may be as late as the user says, and still be on one clock.
        stated = (options.run is _evaluate and options.latency) or ()
        latest = max([settings.odom_timeout, *(1.1 * each for each in stated)])
        tolerant = settings.updated({'odom_timeout': latest})
        recording = load(options.recording, topics, tolerant, explore=options.run is not _replay)
        if options.run is not _replay:
            recording = without_clock_steps(recording)
        check_outputs(outputs, options.recording, recording.files)
        options.run(options, Setup(recording, settings, limits, options.learned))
        sys.stdout.flush()
        _print_notes(recording.notes)
    except UserError as error:
        _print_notes([str(error)])
        return 1
    except ModuleNotFoundError as error:
        _print_notes([f'this needs the Python package {error.name}, which is not installed'])
        return 1
    except BrokenPipeError:  # as after `| head`; Python would flush, and fail again, on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _print_notes(['interrupted'])
        return 130
    return 0


def _parameters(path: Path | None) -> tuple[Settings, Limits]:
    if path is None:
        return Settings(), Limits()
    from ..parameter_files import read_parameters

    return read_parameters(path)


def _replay(options: argparse.Namespace, setup: Setup) -> None:
    replay = setup.replay(options.latency)
    with written_whole(options.out) as file:
        replay.write(file, setup.recording.shift)
    _print_notes(replay.warnings())


def _evaluate(options: argparse.Namespace, setup: Setup) -> None:
    from .evaluate import evaluate
    from .report import summary

    detailed = options.latency or options.json or options.out
    models = ([options.model] if options.model else MODELS[::-1]) if detailed else []
    given = {
        'params_file': options.params and options.params.resolve(),
        'learned_file': options.learned and options.learned.resolve(),
        'model': options.model,
    }
    with _opened(options.out) as file:
        result = evaluate(setup, options.tolerance, given, options.latency or (), models)
        if file:
            from .report.page import page

            file.write(page(options.recording.resolve().name, setup.recording, result))
    print(json.dumps(result.document, indent=2) if options.json else summary.text(result))


def _calibrate(options: argparse.Namespace, setup: Setup) -> None:
    from .calibration import calibrate, diff_drive, nav2, parameter_file

    source = options.recording.resolve().name
    with (
        _opened(options.out) as file,
        _opened(options.learned_out) as learned,
        _opened(options.nav2) as overlay,
    ):
        result = calibrate.calibrate(setup)
        text = parameter_file.text(result, source, setup) + diff_drive.advice(result)
        if file:
            file.write(text)
        if overlay:
            overlay.write(nav2.overlay(result, source, setup.limits))
        if learned:
            # It is trained with the parameters that it will be used with.
            json.dump(calibrate.trained(result.setup if file else setup).export_learned(), learned)
    print(text, end='')


def _opened(path: Path | None) -> contextlib.AbstractContextManager[TextIO | None]:
    """Open an output first, so that a path that cannot be written fails before the work."""
    return written_whole(path) if path else contextlib.nullcontext()


def _print_notes(lines: Sequence[str]) -> None:
    for line in lines:
        print(f'platform_motion: {" ".join(line.splitlines())}', file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    examples = {
        'replay': 'my_bag --latency 0.2 --out predictions.csv',
        'evaluate': 'my_bag --report report.html',
        'calibrate': 'my_bag --out my_robot.yaml',
    }
    parser = Parser(
        prog='platform_motion',
        description='See what motion prediction would do for a robot, from a recording of it.',
        epilog='examples:' + ''.join(f'\n  platform_motion {n} {e}' for n, e in examples.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True, metavar='COMMAND')

    def add(name: str, run: _Command, purpose: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=purpose,
            description=f'{purpose[0].upper()}{purpose[1:]}.',
            epilog=f'example:\n  platform_motion {name} {examples[name]}',
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=run, learned=None, learned_out=None, nav2=None)
        kinds = 'a ROS 1 or ROS 2 bag, a folder with odom.csv, a TUM file or a PolySync CSV export'
        command.add_argument('recording', type=Path, metavar='RECORDING', help=kinds)
        command.add_argument('--params', type=Path, metavar='FILE', help='a ROS parameter file')
        command.add_argument('--model', choices=MODELS, help='the model, over that in --params')
        for stream, meaning in (
            ('odom', "the odometry: a bag's topic or a file's stem; '' for none"),
            ('cmd', "the commands; '' for none"),
            ('pose', "a localiser's pose, which is then what is late; or a trajectory file"),
            ('imu', 'an IMU'),
        ):
            command.add_argument(f'--{stream}-topic', metavar='TOPIC', help=meaning)
        if run is not _calibrate:
            command.add_argument(
                '--learned', type=Path, metavar='FILE', help='start from this learned state'
            )
        return command

    late = 'seconds by which the pose, or else the odometry, is late'
    replay = add('replay', _replay, 'write the predictions that the node would have made')
    replay.add_argument('--latency', type=latency, required=True, metavar='S', help=late)
    replay.add_argument('--out', type=Path, required=True, metavar='FILE', help='the CSV to write')

    evaluate = add('evaluate', _evaluate, 'say whether the robot needs the node')
    evaluate.add_argument(
        '--tolerance',
        type=distance,
        default=DEFAULT_TOLERANCE_M,
        metavar='M',
        help='the RMS position error that you can accept, and as many radians of yaw '
        '(default: %(default)s)',
    )
    evaluate.add_argument(
        '--latency',
        type=latency,
        action='append',
        metavar='S',
        help=f'also compare the models at this many {late}; may be repeated',
    )
    evaluate.add_argument('--json', action='store_true', help='print everything as JSON')
    evaluate.add_argument(
        '--report', dest='out', type=Path, metavar='FILE', help='also write an HTML page of plots'
    )

    fit = add('calibrate', _calibrate, 'find the limits and the command delay')
    fit.add_argument(
        '--out', type=Path, metavar='FILE', help='write the parameter file, besides printing it'
    )
    fit.add_argument(
        '--learned',
        dest='learned_out',
        type=Path,
        metavar='FILE',
        help="also train, and write the node's learned_file",
    )
    fit.add_argument(
        '--nav2',
        type=Path,
        metavar='FILE',
        help="also write an overlay for Nav2's velocity smoother and MPPI controller",
    )
    return parser
