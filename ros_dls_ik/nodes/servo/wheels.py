"""`odom` and `~/base_cmd_vel`."""

from ...control.servo import Servo
from ...control.supervision.mobile_base import MobileBase
from ...control.supervision.orders import Orders
from ...control.supervision.stamps import Stamps
from ...ros.base_output import TOPIC, BaseOutput
from ...ros.mobile_states import MobileStates
from ...ros.process import Process
from .clock import Clock
from .parameters import ServoParameters


class Wheels:
    """`base` is for the supervisor."""

    def __init__(
        self, process: Process, servo: Servo, states: MobileStates, clock: Clock, parameters: ServoParameters
    ) -> None:
        self._process, self._states, self._clock, self._stamps = process, states, clock, Stamps(servo, clock)
        frame = parameters.frame_prefix.removeprefix("/") + servo.robot.model.wheeled_link
        self.odometry = states.odometry
        self.output = BaseOutput(process.node, f"~/{TOPIC}", parameters.stamped_base_cmd, frame, clock.stamp)
        self.base = MobileBase(servo.core, self.odometry, self.output.send)

    def connect(self, orders: Orders) -> None:
        self.odometry.frame = orders.frames.base
        self.odometry.age_of = lambda stamp: 0.0 if orders.timeouts.foreign_stamps else self._stamps.age(stamp)

    def take(self) -> None:
        """Before each tick, as joint states may come more slowly."""
        self._states.take_odometry(self._clock.now)
        if self.odometry.doubt:
            self._process.log.warning(self.odometry.doubt)
            self.odometry.doubt = ""
