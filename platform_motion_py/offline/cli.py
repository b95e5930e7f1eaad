"""The `platform_motion` command."""

import argparse
import contextlib
import dataclasses
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ..core import Limits, Settings
from ..core.errors import UserError
from ..core.settings import MODELS
from ..parameter_files import read_parameters
from ..usage import Parser, latency
from . import calibration, evaluation, summary
from .files import written_whole
from .loading import load
from .recording import Recording
from .replay import Replay

_Command = Callable[[argparse.Namespace, Recording, Settings, Limits], None]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    options = _parser().parse_args(arguments)
    # As an exception, so that an unfinished output file is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        settings, limits = read_parameters(options.params)
        settings = settings.updated({'model': options.model or settings.model})
        _check_output(options)
        recording = load(options.recording, options.odom_topic, options.cmd_topic)
        options.run(options, recording, settings, limits)
        _tell(recording.notes)
    except UserError as error:
        _tell([str(error)])
        return 1
    except ModuleNotFoundError as error:
        _tell([f'this needs the Python package {error.name}, which is not installed'])
        return 1
    except KeyboardInterrupt:
        _tell(['interrupted'])
        return 130
    return 0


def _replay(
    options: argparse.Namespace, recording: Recording, settings: Settings, limits: Limits
) -> None:
    replay = Replay.of(recording, options.latency, settings, limits)
    with written_whole(options.out) as file:
        replay.write(file, recording.shift)
    _tell(replay.warnings())


def _evaluate(
    options: argparse.Namespace, recording: Recording, settings: Settings, limits: Limits
) -> None:
    latencies = sorted(set(options.latency or evaluation.LATENCIES))
    models = [options.model] if options.model else MODELS[::-1]
    # Opened first, so that a path that cannot be written fails before the work and not after.
    with written_whole(options.out) if options.out else contextlib.nullcontext() as file:
        result = evaluation.evaluate(recording, settings, limits, latencies, models)
        if file:
            from . import report  # Here, because Matplotlib takes a second to import.

            file.write(report.page(options.recording.resolve().name, recording, result))
    print(json.dumps(result.summary, indent=2) if options.json else summary.text(result.summary))


def _calibrate(
    options: argparse.Namespace, recording: Recording, settings: Settings, limits: Limits
) -> None:
    kept = {
        name: value
        for table in (settings, limits)
        for name, value in dataclasses.asdict(table).items()
        if value != getattr(type(table)(), name)
    }
    with written_whole(options.out) if options.out else contextlib.nullcontext() as file:
        result = calibration.calibrate(recording, settings, limits)
        text = calibration.parameter_file(result, options.recording.resolve().name, kept)
        if file:
            file.write(text)
    print(text, end='')


def _tell(lines: Sequence[str]) -> None:
    for line in lines:
        print(f'platform_motion: {" ".join(line.splitlines())}', file=sys.stderr)


def _check_output(options: argparse.Namespace) -> None:
    """Refuse to write over the recording."""
    if options.out and options.out.exists():
        out, source = options.out.resolve(), options.recording.resolve()
        part = out.name.lower() in ('odom.csv', 'cmd.csv', 'metadata.yaml')
        part = part or out.suffix in ('.db3', '.mcap', '.zstd')
        if out == source or (part and out.parent in (source, source.parent)):
            raise UserError(f'{options.out} is part of the recording: choose another output')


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
        command.set_defaults(run=run)
        kinds = 'a ROS 1 or ROS 2 bag, a folder with odom.csv, or a PolySync CSV export'
        command.add_argument('recording', type=Path, metavar='RECORDING', help=kinds)
        command.add_argument('--params', type=Path, metavar='FILE', help='a ROS parameter file')
        command.add_argument('--model', choices=MODELS, help='the model, over that in --params')
        command.add_argument('--odom-topic', metavar='TOPIC', help="a bag's odometry topic")
        command.add_argument('--cmd-topic', metavar='TOPIC', help="its command topic; '' for none")
        return command

    late = 'seconds by which odometry is late'
    replay = add('replay', _replay, 'write the predictions that the node would have made')
    replay.add_argument('--latency', type=latency, required=True, metavar='S', help=late)
    replay.add_argument('--out', type=Path, required=True, metavar='FILE', help='the CSV to write')

    evaluate = add('evaluate', _evaluate, 'compare the errors of the models at several latencies')
    evaluate.add_argument(
        '--latency', type=latency, action='append', metavar='S', help=f'{late}; may be repeated'
    )
    evaluate.add_argument('--json', action='store_true', help='print JSON in place of the table')
    evaluate.add_argument(
        '--report', dest='out', type=Path, metavar='FILE', help='also write an HTML page of plots'
    )

    calibrate = add('calibrate', _calibrate, 'find the limits and the command delay')
    calibrate.add_argument(
        '--out', type=Path, metavar='FILE', help='write the parameter file, besides printing it'
    )
    return parser
