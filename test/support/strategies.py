"""Hypothesis strategies."""

from hypothesis import strategies as st

from platform_motion_py.core import NOT_AVAILABLE, PlatformMotionMessage, Transform
from platform_motion_py.core.adapters import message

frames = st.text(st.characters(min_codepoint=32, max_codepoint=0x2FFF), max_size=12)


def maybe(bound=100.0):
    return st.just(NOT_AVAILABLE) | st.floats(-bound, bound)


def vectors(size):
    return st.just([NOT_AVAILABLE] * size) | st.lists(maybe(), min_size=size, max_size=size)


def motion_messages():
    """Return messages with any mix of unavailable components."""
    counts = st.integers(0, 2**50)
    covariances = st.none() | st.floats(0.1, 9).map(lambda v: [v + i for i in range(36)])
    links = st.builds(Transform, counts, counts, vectors(3), vectors(4))
    stack = st.builds(message.TransformStack, counts, counts, st.lists(links, max_size=2))
    return st.builds(
        PlatformMotionMessage,
        header=st.builds(message.Header, counts, counts, st.integers(0, 2**64 - 1)),
        sensor_descriptor=st.builds(message.SensorDescriptor, counts, counts, stack),
        timestamp=st.integers(1, 2**50),
        native_timestamp=st.builds(message.NativeTimestamp, st.integers(0, 7), counts),
        orientation=vectors(4),
        **dict.fromkeys(('position', 'rotation_rate', 'velocity', 'acceleration'), vectors(3)),
        **dict.fromkeys(('heading', 'latitude', 'longitude', 'altitude'), maybe(1.5)),
        frame_id=frames,
        child_frame_id=frames,
        pose_covariance=covariances,
        twist_covariance=covariances,
    )
