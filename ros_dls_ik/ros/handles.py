"""The only module that uses undocumented rclpy; its tests run on every supported distribution.

An rclpy executor costs most of a core at 1 kHz. Taking serialised messages from the handles costs a tenth.
"""

import ctypes
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RELIABLE = QoSProfile(depth=10)
# Reliable too. After a loss a reader gets nothing newer until the lost message has left the publisher's history, and
# after a cut it is sent all of that history.
NEWEST = QoSProfile(depth=1)


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


LATCHED = latched(1)


def best_effort(depth: int) -> QoSProfile:
    """As a subscription it connects to publishers of either reliability."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def given_parameters(node: Node) -> dict[str, Any]:
    """What the command line and parameter files hold for the node, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}  # noqa: SLF001


def sender(publisher: Any) -> Callable[[bytes], None]:
    """A publisher's `publish`, for bytes alone and without its checks."""
    return publisher.handle.publish_raw


class _Serialised(ctypes.Structure):
    """An `rcl_serialized_message_t`. Publishing does not use its allocator."""

    _fields_ = (
        ("buffer", ctypes.c_void_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", ctypes.c_void_p * 5),
    )


def publish_unlocked(publisher: Any, pieces: Sequence[bytes | np.ndarray]) -> None:
    """A message in pieces of bytes. rclpy would hold Python's lock while it is sent, for some ms a megabyte."""
    data = np.concatenate([np.frombuffer(piece, np.uint8) for piece in pieces])
    message = ctypes.byref(_Serialised(data.ctypes.data, len(data), len(data)))
    with publisher.handle:
        address = ctypes.c_void_p(publisher.handle.pointer)
        if code := ctypes.CDLL("librcl.so").rcl_publish_serialized_message(address, message, None):
            raise RuntimeError(f"cannot publish on {publisher.topic_name}: error {code} of rcl")


def stamps_arrivals() -> bool:
    """Cyclone does not: its `received_timestamp` is when a message is taken, or on Humble 0."""
    return "cyclonedds" not in rclpy.get_rmw_implementation_identifier()


def age_of(arrival: int) -> float:
    """In s. The middleware dates messages by the system's clock, whichever a node goes by."""
    return 1e-9 * (time.time_ns() - arrival)


class _HiddenFromExecutors(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class _Waiter:
    def __init__(self, node: Node, handles: Sequence[Any]) -> None:
        self._handles = handles
        self._wait_set = rclpy_implementation.WaitSet(len(handles), 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, seconds: float) -> bool:
        wait_set = self._wait_set
        wait_set.clear_entities()
        for handle in self._handles:
            wait_set.add_subscription(handle)
        wait_set.wait(max(int(seconds * 1e9), 0))
        return bool(wait_set.get_ready_entities("subscription"))


class Inbox:
    """A subscription that its owner polls.

    A message's arrival is in ns of system time. Unless the middleware `stamps_arrivals`, the time at which it was sent
    stands in for that, which is by the sender's clock.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, qos: QoSProfile) -> None:
        self._node, self._type, self._depth = node, message_type, qos.depth
        self._group = _HiddenFromExecutors()
        self._subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=self._group, raw=True
        )
        self.topic: str = self._subscription.topic_name
        self.handle = self._subscription.handle
        self._take = self.handle.take_message
        self._waiter: _Waiter | None = None
        self._arrival = "received_timestamp" if stamps_arrivals() else "source_timestamp"

    def take(self) -> list[tuple[bytes, int]]:
        """What is queued, oldest first, each with its arrival. A flood cannot hold it."""
        messages: list[tuple[bytes, int]] = []
        while len(messages) < self._depth and (taken := self._take(self._type, True)):
            messages.append((taken[0], taken[1][self._arrival]))
        return messages

    def take_one(self) -> tuple[bytes, int] | None:
        taken = self._take(self._type, True)
        return taken and (taken[0], taken[1][self._arrival])

    def take_stamped(self, most: int = 0) -> list[tuple[bytes, int, int]]:
        """As `take`, or only so many, and each with the time at which it was sent."""
        messages: list[tuple[bytes, int, int]] = []
        while taken := self._take(self._type, True):
            messages.append((taken[0], taken[1][self._arrival], taken[1]["source_timestamp"]))
            if len(messages) == (most or self._depth):
                break
        return messages

    def take_numbered(self) -> Iterator[tuple[bytes, int, int]]:
        """One by one, each with the time at which it was sent, and its number among its publisher's, or else 0."""
        for _ in range(self._depth):
            if not (taken := self._take(self._type, True)):
                return
            yield taken[0], taken[1]["source_timestamp"], taken[1].get("publication_sequence_number") or 0

    def wait(self, seconds: float) -> bool:
        """Whether a message is queued, or came in time."""
        self._waiter = self._waiter or _Waiter(self._node, [self.handle])
        return self._waiter.wait(seconds)

    def close(self) -> None:
        self._waiter = None
        self._node.destroy_subscription(self._subscription)


class Caller:
    """A service's client that its owner polls, for one call at a time."""

    def __init__(self, node: Node, service_type: Any, name: str) -> None:
        self._group = _HiddenFromExecutors()
        self._client = node.create_client(service_type, name, callback_group=self._group)
        self.is_ready: Callable[[], bool] = self._client.service_is_ready

    def call(self, request: Any) -> Callable[[], Any]:
        """Returns a look for the response, which gives None until that has come."""
        client, future = self._client, self._client.call_async(request)

        def look() -> Any:
            header, response = client.handle.take_response(client.srv_type.Response)
            if header is None:
                return None
            client.remove_pending_request(answered := client.get_pending_request(header.request_id.sequence_number))
            return response if answered is future else None

        return look


class MergedInbox:
    """Several topics of one type, polled as one. The first is read last, so that it starves no other."""

    def __init__(self, node: Node, message_type: Any, topics: Sequence[str], qos: QoSProfile) -> None:
        self._inboxes = [Inbox(node, message_type, topic, qos) for topic in reversed(topics)]
        self.topics = [inbox.topic for inbox in reversed(self._inboxes)]
        self.stamps_arrivals = stamps_arrivals()
        self.wait = _Waiter(node, [inbox.handle for inbox in self._inboxes]).wait

    def take_one(self) -> tuple[bytes, int] | None:
        for inbox in self._inboxes:
            if message := inbox.take_one():
                return message
        return None

    def close(self) -> None:
        for inbox in self._inboxes:
            inbox.close()


class MatchingInbox:
    """For large messages, from publishers of any kind. It subscribes once for each kind that it finds.

    So what is latched arrives and lost parts are sent again, yet a message comes twice only if publishers differ.
    """

    _LOOK = 0.1  # s

    def __init__(self, node: Node, message_type: Any, topic: str, depth: int) -> None:
        self._node, self._type, self._topic, self._depth = node, message_type, topic, depth
        self._inboxes: dict[Callable[[int], QoSProfile], Inbox] = {}
        self._look_at = 0.0

    @property
    def is_subscribed(self) -> bool:
        return bool(self._inboxes)

    def take(self, now: float) -> Iterator[tuple[bytes, int, int]]:
        """As `Inbox.take_numbered`."""
        if now >= self._look_at:
            self._look_at = now + self._LOOK
            for publisher in self._node.get_publishers_info_by_topic(self._topic):
                if (kind := _kind_of(publisher.qos_profile)) not in self._inboxes:
                    self._inboxes[kind] = Inbox(self._node, self._type, self._topic, kind(self._depth))
        for inbox in self._inboxes.values():
            yield from inbox.take_numbered()


def _reliable(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth)


def _kind_of(qos: QoSProfile) -> Callable[[int], QoSProfile]:
    if qos.reliability != ReliabilityPolicy.RELIABLE:
        return best_effort
    return latched if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL else _reliable


class EitherInbox:
    """For commands that may be sent just once, by a publisher of either reliability.

    A best-effort subscription can lose a new publisher's first message; a reliable one does not connect to
    best-effort publishers. This has both, and gives each message once.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, depth: int) -> None:
        self._inboxes = [Inbox(node, message_type, topic, qos) for qos in (best_effort(depth), QoSProfile(depth=depth))]
        self._recent: deque[int] = deque(maxlen=64)
        self.repairs_from = 0  # ns of system time; what was sent earlier counts only if it arrived at first try

    def take(self) -> list[tuple[bytes, int]]:
        messages = []
        for inbox in self._inboxes:
            for data, arrival, sent in inbox.take_stamped():
                # The reliable one may be catching up on commands that have long been replaced.
                newest = max(self._recent[-1] if self._recent else 0, self.repairs_from)
                is_late = inbox is self._inboxes[1] and sent < newest
                if not (is_late or sent in self._recent):
                    self._recent.append(sent)
                    messages.append((data, arrival))
        return messages
