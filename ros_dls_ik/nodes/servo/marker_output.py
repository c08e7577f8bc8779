"""`~/markers`: the target and the achieved twist, for RViz.

RViz's own displays would draw the twist at the base, keep a target that has ended, and take a message every tick.
"""

from geometry_msgs.msg import Point
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ...model.poses import Matrix, quaternion_of
from ...ros.handles import NEWEST

_AXIS = 0.1  # m
_LINEAR, _ANGULAR = 1.0, 0.25  # m of arrow for 1 m/s, and for 1 rad/s
_SHORTEST = 0.002  # m; RViz draws an arrow's head at full width however short it is
_LIFETIME = 1.0  # s, so that nothing of a dead servo stays on the screen


def _colour(red: float, green: float, blue: float) -> ColorRGBA:
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def _marker(frame: str, name: str, kind: int, colour: ColorRGBA, points: list[Point]) -> Marker:
    """Its stamp stays zero, for RViz to use the newest transform."""
    marker = Marker(ns=name, type=kind, color=colour, points=points, lifetime=Duration(seconds=_LIFETIME).to_msg())
    marker.header.frame_id = frame
    marker.scale.x, marker.scale.y = 0.008, 0.02  # m: the width of a line or a shaft, and of an arrow's head
    return marker


def _place(point: Point, position: Matrix) -> None:
    point.x, point.y, point.z = position.tolist()


class MarkerOutput:
    def __init__(self, node: Node, frame: str) -> None:
        self.publisher = node.create_publisher(MarkerArray, "~/markers", NEWEST)
        ends = Point(x=_AXIS), Point(y=_AXIS), Point(z=_AXIS)
        lines = [point for end in ends for point in (Point(), end)]
        self._target = _marker(frame, "target", Marker.LINE_LIST, _colour(1.0, 1.0, 1.0), lines)
        axes = _colour(1.0, 0.0, 0.0), _colour(0.0, 1.0, 0.0), _colour(0.0, 0.0, 1.0)
        self._target.colors = [colour for colour in axes for _ in range(2)]
        self._linear = _marker(frame, "achieved_linear", Marker.ARROW, _colour(0.0, 0.8, 0.8), [Point(), Point()])
        self._angular = _marker(frame, "achieved_angular", Marker.ARROW, _colour(0.8, 0.3, 0.9), [Point(), Point()])
        self._message = MarkerArray(markers=[self._target, self._linear, self._angular])

    def publish(self, pose: Matrix, target: Matrix | None, achieved: Matrix) -> None:
        self._target.action = Marker.DELETE if target is None else Marker.ADD
        if target is not None:
            _place(self._target.pose.position, target[:3, 3])
            turn = self._target.pose.orientation
            turn.x, turn.y, turn.z, turn.w = quaternion_of(target)
        for marker, arrow in ((self._linear, _LINEAR * achieved[:3]), (self._angular, _ANGULAR * achieved[3:])):
            marker.action = Marker.ADD if arrow @ arrow > _SHORTEST**2 else Marker.DELETE
            _place(marker.pose.position, pose[:3, 3])
            _place(marker.points[1], arrow)
        self.publisher.publish(self._message)
