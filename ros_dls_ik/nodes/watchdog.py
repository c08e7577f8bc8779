"""`dls_watchdog`: stops the arm if the servo dies or freezes, as controllers hold the last command for ever."""

import math
import sys
import time
from dataclasses import dataclass

import numpy as np
from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool, String

from ..errors import DlsError
from ..ros import wire
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, RELIABLE, Inbox
from ..ros.joint_output import JointOutput
from ..ros.joint_states import JointStates
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from ..spec import Checked, setting

_SILENCE = 0.12  # s; six heartbeats
_REPEATED = 0.5  # s
_POLL = 0.01  # s
_STATE_AGE = 0.5  # s; an older position may be far from where the arm is
_LINGER = 3.0  # s that it outstays a signal while the servo is still braking


@dataclass(frozen=True, kw_only=True)
class WatchdogParameters(Checked):
    servo: str = setting("dls_servo", str, "The name of the servo's node.")


def _wiring(configuration: Configuration) -> tuple:
    return configuration.output, configuration.joints, configuration.command_topic, configuration.state_topic


class _Brake:
    """Publishes the stop that suits one servo's output."""

    def __init__(self, process: Process, configuration: Configuration) -> None:
        node, joints = process.node, configuration.joints
        self._process, self.topic = process, configuration.command_topic
        self.wiring = _wiring(configuration)
        self._output = JointOutput(node, configuration.output, self.topic, joints)
        self._states = None
        if configuration.output != "velocity":
            self._states = JointStates(node, configuration.state_topic, joints, len(joints))
        self._stop: np.ndarray | None = None if self._states else np.zeros(len(joints))

    def watch(self, now: float) -> None:
        if self._states:
            self._states.take(now)

    def release(self) -> None:
        if self._states:
            self._stop = None

    def apply(self, now: float) -> None:
        states = self._states
        # The position is read once: following the measurement would let a loaded arm sink.
        if self._stop is None and states and now - states.oldest < _STATE_AGE and np.isfinite(states.positions).all():
            self._stop = states.positions.copy()
        if self._stop is None:
            self._process.warn("states", "no joint states to stop at; the controller holds its last position")
        else:
            self._output.send(self._stop)

    def close(self) -> None:
        self._process.node.destroy_publisher(self._output.publisher)
        if self._states:
            self._states.inbox.close()


def watch(process: Process) -> None:
    node, servo = process.node, read_parameters(process.node, WatchdogParameters).servo
    heartbeats = Inbox(node, Bool, f"{servo}/heartbeat", RELIABLE)
    configurations = Inbox(node, String, f"{servo}/configuration", LATCHED)
    brake: _Brake | None = None
    moving, heard, leave_at = False, -math.inf, math.inf
    process.log.info(f"waiting for {configurations.topic}")
    with process.spinning():
        process.ready = True
        while not process.stopping or (moving and time.monotonic() < leave_at):
            heartbeats.wait(_POLL)
            now = time.monotonic()
            leave_at = min(leave_at, now + _LINGER) if process.stopping else math.inf
            for data, _ in configurations.take():
                try:
                    configuration = Configuration.from_json(deserialize_message(data, String).data)
                except DlsError as error:
                    process.log.error(str(error))
                    continue
                if brake and brake.wiring == _wiring(configuration):
                    continue  # a new publisher would have to be discovered again
                if brake:
                    brake.close()
                brake = _Brake(process, configuration)
                process.log.info(f"ready: guarding {brake.topic}")
            for data, _ in heartbeats.take():
                moving, heard = wire.read_boolean(data), now
            if brake is None:
                continue
            brake.watch(now)
            if not moving or now - heard < _SILENCE:
                brake.release()
                continue
            brake.apply(now)
            process.warn("stop", f"{servo} fell silent while moving: stopping the arm on {brake.topic}")
            moving = now - heard < _SILENCE + _REPEATED


def main() -> int:
    return run("dls_watchdog", watch)


if __name__ == "__main__":
    sys.exit(main())
