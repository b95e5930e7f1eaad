"""ROS is imported inside the fixtures, so that this file loads without it."""

import pytest


@pytest.fixture(scope='session')
def _context():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def graph(_context, request, tmp_path):
    """Give a Graph, on the node's usual executor unless parametrised with 'default'."""
    from support.graph import Graph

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
