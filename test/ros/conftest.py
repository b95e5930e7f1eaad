"""ROS is imported inside the fixtures, so that this file loads without it."""

import json
import math

import pytest


@pytest.fixture(scope='session')
def _context():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def graph(_context, request, tmp_path, monkeypatch):
    """Give a Graph, on the node's usual executor unless parametrised with 'default'."""
    from support.graph import Graph

    if request.module.__name__.rpartition('.')[2] != 'test_overload':
        # On a busy machine, a node in this process would shed the inputs that a test sends it.
        monkeypatch.setattr('platform_motion_py.ros.overload.LATE_S', math.inf)
    result = Graph(tmp_path, events=getattr(request, 'param', 'events') == 'events')
    yield result
    result.close()


@pytest.fixture
def log(capfd):
    """Give a function that returns all that nodes and processes have printed so far."""
    chunks = []

    def read():
        chunks.extend(capfd.readouterr())
        return ''.join(chunks)

    return read


@pytest.fixture(scope='session')
def trained():
    """Give a predictor that has learned from a minute's drive."""
    from platform_motion_py.core import Predictor

    from support import motion

    predictor = Predictor()
    motion.feed(predictor, motion.simulate(60))
    return predictor


@pytest.fixture
def learned_file(trained, tmp_path):
    """Give a file with what that predictor has learned."""
    path = tmp_path / 'learned.json'
    path.write_text(json.dumps(trained.export_learned()))
    return path
