"""Whether the trajectory controller is executing someone's goal, such as MoveIt's.

A message on its topic replaces the goal's trajectory, but not the goal, which then succeeds wherever the arm is left.
"""

from ...control.supervision.supervisor import Supervisor
from ...ros.actions import Goals
from ...ros.process import Process


class GoalInput:
    """For the tick's thread."""

    def __init__(self, process: Process, supervisor: Supervisor) -> None:
        self._process, self._supervisor = process, supervisor
        self._goals: Goals | None = None
        self._is_overwritten = False

    def follow(self, controller: str) -> None:
        """Start afresh: a controller that was restarted never takes back its last word on a goal."""
        if self._goals:
            self._goals.close()
        self._goals = Goals(self._process.node, f"{controller}/follow_joint_trajectory")

    def take(self, now: float) -> None:
        """Before each tick."""
        if (goals := self._goals) is None:
            return
        goals.take()
        supervisor = self._supervisor
        if not goals.running:
            supervisor.others_goal, self._is_overwritten = "", False
            return
        self._is_overwritten |= supervisor.output.is_under_way(now)
        if self._is_overwritten:
            supervisor.others_goal = (
                f"cancelling a goal of {goals.action} that came while the servo was sending: pause the servo first"
            )
            for goal in goals.running:
                goals.cancel(goal)
        else:
            supervisor.others_goal = f"{goals.action} is executing someone else's goal: wait for it, or cancel it"
