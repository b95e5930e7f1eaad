"""The executables. Each prepares the process, and only then imports what it runs."""

import gc
import importlib
import os
import signal
import sys
from types import ModuleType


def node() -> int:
    """Run `platform_motion_node`."""
    return _run_with_ros('platform_motion_node', 'ros.node')


def lifecycle_node() -> int:
    """Run `platform_motion_lifecycle_node`."""
    return _run_with_ros('platform_motion_lifecycle_node', 'ros.lifecycle_node')


def simulated_base() -> int:
    """Run `simulated_base`."""
    return _run_with_ros('simulated_base', 'demo.base')


def demo() -> int:
    """Run `platform_motion_demo`."""
    return _run_with_ros('platform_motion_demo', 'demo.compare')


def offline() -> int:
    """Run `platform_motion`."""
    return int(_import('offline.cli').main())


def _import(module: str) -> ModuleType:
    # Our matrices are tiny, and a BLAS thread pool would only spin. NumPy reads these on import.
    for variable in 'OPENBLAS_NUM_THREADS', 'OMP_NUM_THREADS', 'MKL_NUM_THREADS':
        os.environ[variable] = '1'
    gc.disable()  # What is imported lives until the end, so no collection needs to walk it.
    try:
        return importlib.import_module(f'.{module}', __package__)
    finally:
        gc.freeze()
        gc.enable()


def _run_with_ros(program: str, module: str) -> int:
    """Call the module's `main` with a function that tells if a signal to end has come."""
    signals: list[int] = []
    # A closed terminal ends it in good order too, unless it was started under nohup.
    hangup = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    for number in signal.SIGINT, signal.SIGTERM, *hangup:
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        _import(module).main(lambda: bool(signals))
    except ModuleNotFoundError as error:
        advice = 'source ROS 2 and a workspace that has it, as the README says'
        print(f'{program}: {error.name} is missing: {advice}', file=sys.stderr)
        return 1
    except _import('core.config.errors').UserError as error:
        print(f'{program}: {error}', file=sys.stderr)
        return 1
    return 0
