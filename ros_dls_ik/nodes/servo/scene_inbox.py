"""A topic that tells a scene, from publishers of any kind."""

from collections import OrderedDict
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ...ros.handles import Inbox, best_effort, latched

_DEPTH = 1000  # messages


class Message(NamedTuple):
    sent: int  # ns, by the sender's clock
    may_be_late: bool
    arrival: int  # ns of system time
    data: bytes


class SceneInbox:
    """`note_loss` is told why messages were lost. It `was_latched` if it had such a publisher at the start."""

    def __init__(self, node: Node, message_type: Any, topic: str, note_loss: Callable[[str], None]) -> None:
        # No one kind of subscription both connects to every publisher and gets what was latched.
        kinds = best_effort(_DEPTH), QoSProfile(depth=_DEPTH), latched(_DEPTH)
        self._inboxes = [Inbox(node, message_type, topic, qos) for qos in kinds]
        self.topic, self._note_loss = self._inboxes[0].topic, note_loss
        durabilities = {each.qos_profile.durability for each in node.get_publishers_info_by_topic(self.topic)}
        self.was_latched = DurabilityPolicy.TRANSIENT_LOCAL in durabilities
        self._heard: OrderedDict[tuple[int, int], None] = OrderedDict()

    def has_latched(self) -> bool:
        """Whether a message waits that may have been latched."""
        return self._inboxes[-1].wait(0.0)

    def take(self) -> Generator[None, None, list[Message]]:
        """Each message once, the first sent first. Yields after each that is taken, as a large one takes a while.

        Only a reliable subscription can bring an old message: one that was latched, or lost at first try.
        """
        messages = []
        for inbox in self._inboxes:
            count = 0
            while count < _DEPTH and (taken := inbox.take_stamped(1)):
                count, (data, arrival, sent) = count + 1, taken[0]
                if (sent, len(data)) not in self._heard:
                    self._heard[sent, len(data)] = None
                    messages.append(Message(sent, inbox is not self._inboxes[0], arrival, data))
                if len(self._heard) > len(self._inboxes) * _DEPTH:
                    self._heard.popitem(last=False)
                if count == _DEPTH:
                    self._note_loss(f"more than {_DEPTH} messages waited on {self.topic}, so some were lost")
                yield
        return messages and sorted(messages, key=lambda each: each.sent)
