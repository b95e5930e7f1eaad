"""Keeps each run on loopback in a DDS domain of its own, and skips by name what cannot run."""

import contextlib
import importlib.util
import os
import random
import socket
import sys
from pathlib import Path

import hypothesis
import pytest

HAS_ROS = importlib.util.find_spec('rclpy') is not None
WRITE_BAGS = 'bags', 'inputs', 'verdict', 'launch_line', 'outputs', 'other_packages'
# What the tests in a folder or a file import, beyond what the core needs.
NEEDS = {
    'ros': ('rclpy',),
    'demo': ('rclpy', 'matplotlib', 'tqdm'),
    'offline': ('matplotlib', 'tqdm'),
    **{f'test_{name}.py': ('rosbags', 'mcap') for name in WRITE_BAGS},
}

# For `support` and the package. Humble's pytest has no `pythonpath` option.
sys.path[:0] = str(Path(__file__).parent), str(Path(__file__).parents[1])
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
hypothesis.settings.register_profile(
    'seeded',
    derandomize=True,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],  # Shrinking can take minutes.
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile('seeded')


def pytest_addoption(parser):
    parser.addoption('--require-ros', action='store_true', help='fail, not skip, on an import')


def pytest_configure(config):
    if HAS_ROS:
        os.environ['ROS_DOMAIN_ID'] = str(_claim_domain(config))
        os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
        if os.environ.get('ROS_DISTRO') == 'humble':
            os.environ['ROS_LOCALHOST_ONLY'] = '1'


def _claim_domain(config):
    """Return a domain id that no other run has. A bound socket name marks it until the end."""
    claim = socket.socket(socket.AF_UNIX)
    config.add_cleanup(claim.close)
    for domain in random.SystemRandom().sample(range(20, 100), 80):
        with contextlib.suppress(OSError):
            claim.bind(f'\0platform_motion_py-test-domain-{domain}')
            return domain
    raise pytest.UsageError('every DDS domain id for tests is in use')


def _skip(module):
    reason = f'{module.nodeid} needs {" and ".join(_lacking(module.nodeid))}'
    if module.config.getoption('--require-ros'):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def _lacking(nodeid):
    needed = [name for part in nodeid.split('/') for name in NEEDS.get(part, ())]
    return [name for name in needed if not importlib.util.find_spec(name)]


def pytest_collectstart(collector):
    # The hooks that make a module changed their arguments in pytest 7, and Humble has 6.2.5.
    if isinstance(collector, pytest.Module) and _lacking(collector.nodeid):
        collector.collect = lambda: _skip(collector)
