"""`input: ins`, with a car that drives a circle in the southern hemisphere."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Imu, NavSatFix, NavSatStatus

from platform_motion_py.core import Pose
from platform_motion_py.core.math import geodesy, quaternion
from platform_motion_py.core.math.geometry import advance
from platform_motion_py.ros.conversions import fill, header

from support import motion
from support.graph import stamp, twist

DATUM = [-33.9, 179.9999, 10.0]
SPEED, TURN = 15.0, 0.2


class Car:
    """Publishes the three topics, each at a rate and with a delay of its own."""

    def __init__(self, graph, topics=('fix', 'imu', 'velocity')):
        self._start, self.timers = graph.now(), {}
        for topic, period, delay in (
            ('fix', 0.2, 0.25),
            ('imu', 0.02, 0.01),
            ('velocity', 0.05, 0.1),
        ):
            if topic in topics:
                self._keep_publishing(graph, topic, period, delay)

    def _keep_publishing(self, graph, topic, period, delay):
        make = getattr(self, topic)
        publisher = graph.publisher(type(make(self._start)), topic)
        self.timers[topic] = graph.probe.create_timer(
            period, lambda: publisher.publish(make(graph.now() - delay))
        )

    def pose(self, t):
        return advance(Pose(), (SPEED, 0.0, TURN), t - self._start)

    def fix(self, t):
        place = geodesy.displaced(geodesy.from_degrees(*DATUM), *self.pose(t)[:2])
        latitude, longitude = math.degrees(place.latitude), math.degrees(place.longitude)
        fix = NavSatFix(latitude=latitude, longitude=longitude, altitude=10.0)
        fix.header, fix.status.status = header(motion.ns(t), 'gps'), NavSatStatus.STATUS_FIX
        return fix

    def imu(self, t):
        imu = Imu(header=header(motion.ns(t), 'imu'))
        fill(imu.orientation, quaternion.from_yaw(self.pose(t).theta))
        imu.angular_velocity.z = TURN
        return imu

    def velocity(self, t):
        return twist(SPEED, stamp=t)

    def error(self, message):
        return math.dist((message.pose.x, message.pose.y), self.pose(stamp(message))[:2])


@pytest.mark.parametrize(('topics', 'tolerance'), [('fix imu velocity', 0.01), ('fix imu', 0.2)])
def test_the_topics_are_joined_by_their_stamps_in_the_map(graph, topics, tolerance):
    graph.start(input='ins', datum=DATUM)
    car, poses = Car(graph, topics.split()), graph.poses()
    graph.fresh(poses, 75)
    assert max(map(car.error, poses[-25:])) < tolerance
    assert poses[-1].header.frame_id == 'map'
    assert float(graph.report('origin')[1]['origin longitude (deg)']) == pytest.approx(DATUM[1])


def test_a_lost_fix_is_ridden_out_up_to_the_timeout(graph):
    graph.start(input='ins', datum=DATUM, odom_timeout=1.5)
    car, poses = Car(graph), graph.poses()
    graph.fresh(poses, 10)
    car.timers['fix'].cancel()
    lost = graph.now()
    graph.report('missing fix', DiagnosticStatus.ERROR)
    assert 0.5 < stamp(poses[-1]) - lost < 1.5
    car.timers['fix'].reset()
    graph.fresh(poses, 10)
    assert max(map(car.error, poses)) < 0.02


def test_without_a_datum_the_first_fix_is_the_origin(graph):
    graph.start(input='ins')
    Car(graph)
    assert float(graph.report('origin')[1]['origin latitude (deg)']) == pytest.approx(-33.9, 1e-4)


def test_a_missing_topic_is_named(graph):
    graph.start(input='ins')
    Car(graph, ['fix', 'velocity'])
    assert f'{graph.namespace}/imu' in graph.report('missing imu', DiagnosticStatus.ERROR)[0]


def test_frames_that_differ_are_warned_of_without_a_mounting(graph):
    graph.start(input='ins', datum=DATUM)
    Car(graph)
    assert "'gps'" in graph.report('antenna_offset', DiagnosticStatus.WARN)[0]


def test_the_antennas_offset_is_taken_out(graph):
    graph.start(input='ins', datum=DATUM, antenna_offset=[2.0, 0.0, 0.0])
    car, poses = Car(graph), graph.poses()
    message = graph.fresh(poses, 50)
    x, y, yaw = car.pose(stamp(message))
    base = x - 2.0 * math.cos(yaw), y - 2.0 * math.sin(yaw)
    assert (message.pose.x, message.pose.y) == pytest.approx(base, abs=0.02)
    assert 'antenna_offset' not in graph.report()[0]
