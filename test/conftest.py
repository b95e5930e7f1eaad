"""Keeps each run on loopback in a DDS domain of its own, and says what it skips without ROS."""

import contextlib
import importlib.util
import os
import random
import socket

import hypothesis
import pytest

HAS_ROS = importlib.util.find_spec('rclpy') is not None

os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
hypothesis.settings.register_profile(
    'seeded',
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile('seeded')


def pytest_addoption(parser):
    parser.addoption('--require-ros', action='store_true', help='fail, not skip, without rclpy')


def pytest_configure(config):
    if HAS_ROS:
        os.environ['ROS_DOMAIN_ID'] = str(_claim_domain(config))
        os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
        if os.environ.get('ROS_DISTRO') == 'humble':
            os.environ['ROS_LOCALHOST_ONLY'] = '1'
    elif config.getoption('--require-ros'):
        raise pytest.UsageError('--require-ros: rclpy cannot be imported')


def _claim_domain(config):
    """Return a domain id that no other run has. A bound socket name marks it until the end."""
    claim = socket.socket(socket.AF_UNIX)
    config.add_cleanup(claim.close)
    for domain in random.SystemRandom().sample(range(20, 100), 80):
        with contextlib.suppress(OSError):
            claim.bind(f'\0platform_motion_py-test-domain-{domain}')
            return domain
    raise pytest.UsageError('every DDS domain id for tests is in use')


class SkippedWithoutRos(pytest.Module):
    def collect(self):
        pytest.skip(f'{self.nodeid} needs rclpy: run scripts/test', allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name == 'ros' and not HAS_ROS:
        return SkippedWithoutRos.from_parent(parent, path=module_path)
    return None
