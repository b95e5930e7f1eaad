import copy
import json

import pytest
from hypothesis import given

from platform_motion_py.core import NOT_AVAILABLE, PlatformMotionMessage, Transform

from support.motion import kinematic, ns, odometry
from support.strategies import motion_messages


def test_a_new_message_is_empty():
    message = PlatformMotionMessage()
    assert message.get_name() == 'ps_platform_motion_msg'
    assert message.position == message.velocity == [NOT_AVAILABLE] * 3 == [-999999999.0] * 3
    assert (message.heading, message.timestamp) == (NOT_AVAILABLE, 0)
    assert 'native_timestamp' in str(message)


@pytest.mark.parametrize('duplicate', [copy.copy, copy.deepcopy, PlatformMotionMessage.copy])
def test_copies_share_nothing_mutable(duplicate):
    original = PlatformMotionMessage()
    original.sensor_descriptor.transform.stack.append(Transform())
    before, twin = original.to_dict(), duplicate(original)
    assert twin == original
    twin.velocity[0] = twin.sensor_descriptor.transform.stack[0].origin[0] = 1.0
    twin.header.src_guid = 7
    assert twin != original
    assert original.to_dict() == before


@given(motion_messages())
def test_a_dict_holds_the_whole_message(message):
    assert PlatformMotionMessage.from_dict(json.loads(json.dumps(message.to_dict()))) == message


@pytest.mark.parametrize(
    ('values', 'name'),
    [
        ({'speed': 1}, 'speed'),
        ({'position': [1, 2]}, 'position'),
        ({'heading': 'north'}, 'heading'),
        ({'header': 3}, 'header'),
        ({'sensor_descriptor': {'transform': {'stack': [{'origin': None}]}}}, 'origin'),
    ],
)
def test_a_misshapen_dict_is_refused_by_field(values, name):
    with pytest.raises(ValueError, match=name):
        PlatformMotionMessage.from_dict(values)


def test_without_a_timestamp_that_of_the_header_is_used():
    predictor, message = kinematic(), odometry(0.0, vx=1.0)
    message.header.timestamp = 10_000_000
    predictor.add_motion(message, ns(10.1))
    assert predictor.predict(ns(10.2)).pose.x == pytest.approx(0.2)
