"""The node without ROS: a supervisor and a plant, on a clock of their own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.controllers import ForwardController, TrajectoryController
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.control.supervision.output import trajectory_span
from ros_dls_ik.control.supervision.supervisor import Supervisor, Surroundings
from ros_dls_ik.control.supervision.timeouts import Timeouts
from ros_dls_ik.model.poses import quaternion_of


class Supervised:
    """Plays the clock, the joint states and the controller's link.

    Replace `report` to change the states, `is_missed` to starve the servo, and `plan` to hold its searches up.
    """

    fault, topic = "", "joint_states"

    def __init__(
        self,
        robot: Any = "panda",
        output: str = "velocity",
        rate: float = 200,
        timeouts: Timeouts | None = None,
        plant: Plant | None = None,
        **settings: Any,
    ) -> None:
        self.robot = robot if isinstance(robot, Robot) else Robot.load(robot)
        self.period = self.elapsed = 1 / rate
        self.servo, self.tip = Servo(self.robot, self.period, **GENTLE_SETTINGS | settings), self.robot.tips[0]
        self.plant = plant or Plant(self.robot.home)
        self.controller, self.is_held = ForwardController(self.plant, output, stops=True), False
        if output == "trajectory":
            self.controller = TrajectoryController(self.plant, "position", self.period, True, 0.0, 0.0)
        self.positions = np.full(len(self.plant.q), math.nan)
        self.now, self.oldest, self.report, self.is_missed = 100.0, -math.inf, lambda q: q, lambda: False
        self.sent, self.path, self.beats, self.flags, self.log, self._missed = [], [], [], [], "", 0
        around = Surroundings(self, self, self, self.beat, lambda: self.now, self._warn)
        self.supervisor = Supervisor(self.servo, output, timeouts or Timeouts(), around)
        self.orders, self.routes = self.supervisor.orders, self.supervisor.routes
        self.plan = self.routes.searcher.work

    def _warn(self, subject: str, message: str) -> None:
        self.log += "" if self.log.endswith(f"{message}\n") else f"{message}\n"

    def stamp(self) -> int:
        return round(1e9 * self.now)

    def missing(self, since: float) -> list[str]:
        return self.robot.joint_names

    def held(self) -> None:
        pass

    def send(self, *points: np.ndarray) -> None:
        self.sent.append(points[0].copy())
        if len(points) == 1:
            self.controller.receive(self.sent[-1])
        else:
            self.controller.receive([0.0, trajectory_span(self.period)], points)

    def beat(self, is_moving: bool) -> None:
        self.beats.append((self.now, is_moving))

    def run(self, seconds: float, *commands: Callable[[], None], every: float = 0.01) -> Status:
        """Repeat the commands meanwhile. Returns all flags that were seen."""
        first, due = len(self.flags), self.now
        for _ in range(round(seconds / self.period)):
            self.now += self.period
            if (reading := self.report(self.plant.measure())) is not None:
                self.positions[:], self.oldest = reading, self.now
            if self.is_missed():
                self._missed += 1
            else:
                self.elapsed, self._missed = (1 + self._missed) * self.period, 0
                waiting = commands if self.now >= due else ()
                due += every * bool(waiting)
                if self.supervisor.tick(self.now, lambda waiting=waiting: waiting):
                    self.flags.append(self.supervisor.review())
            if self.routes.searcher.has_work.is_set():
                self.plan()
            if not self.is_held:
                self.controller.update(self.period)
            self.path.append(self.plant.q)
        return Status(int(np.bitwise_or.reduce([0, *self.flags[first:]])))

    def pose(self, target: np.ndarray) -> Callable[[], None]:
        return lambda: self.orders.pose(self.tip, [*target[:3, 3], *quaternion_of(target)])

    @property
    def status(self) -> Status:
        return Status(self.flags[-1])
