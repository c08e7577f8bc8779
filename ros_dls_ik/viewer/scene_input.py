"""Shapes from a topic of markers, and the cloud that a servo keeps clear of."""

from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from ..model.shapes import Shape
from ..ros.cloud_reader import Cloud
from ..ros.handles import LATCHED, NEWEST, Inbox
from ..ros.markers import known_obstacles
from .compounds import Lightener, build_aside, cloud_of

_CLOUD_PERIOD = 0.1  # s; a browser that is sent every cloud falls behind


class ShapeInput:
    """A mesh can take seconds, so messages are read in another thread. `shapes` is replaced, never changed in place."""

    def __init__(self, node: Node, topic: str) -> None:
        self._inbox, self._lightener = Inbox(node, MarkerArray, topic, LATCHED), Lightener()
        self._thread = ThreadPoolExecutor(1)
        self._reading: Future[dict[str, Shape]] | None = None
        self.shapes: dict[str, Shape] = {}

    def take(self) -> None:
        if self._reading and self._reading.done():
            reading, self._reading = self._reading, None
            self.shapes = reading.result()
        if self._reading is None and (message := self._inbox.take_one()):
            self._reading = self._thread.submit(self._read, message[0])

    def _read(self, data: bytes) -> dict[str, Shape]:
        obstacles = known_obstacles(data, build_aside)
        return self._lightener.lighten({name: obstacle.shape for name, obstacle in obstacles.items()})


class CloudInput:
    """Of a servo's `~/known_points`. `shape` is None while there are none."""

    def __init__(self, node: Node, topic: str) -> None:
        self._inbox, self._due = Inbox(node, PointCloud2, topic, NEWEST), 0.0
        self.shape: Shape | None = None

    def take(self, now: float) -> None:
        if now >= self._due and (message := self._inbox.take_one()):
            points = Cloud(message[0]).points().reshape(-1, 3)
            self.shape, self._due = cloud_of(points) if len(points) else None, now + _CLOUD_PERIOD
