"""What puts another solver behind `Servo`'s calls, on the same chain with the same limits."""

from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import pinocchio as pin

from benchmarks.loop import DT
from ros_dls_ik import Robot

Knobs = dict[str, tuple[Any, ...]]  # each setting's values, the one to start from first
_MARGIN = 0.01  # rad, as the servo's


def chain_urdf(robot: Robot) -> str:
    """A serial arm's joints alone, from `l0` to `tip`."""
    kinematics, limits = robot.model.kinematics, robot.limits
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'

    def origin(pose: np.ndarray) -> str:
        xyz, rpy = (" ".join(map(str, v.tolist())) for v in (pose[:3, 3], pin.rpy.matrixToRpy(pose[:3, :3].copy())))
        return f'<origin xyz="{xyz}" rpy="{rpy}"/>'

    parts = ['<robot name="chain"><mujoco><compiler fusestatic="false"/></mujoco><link name="l0"/>']
    for i, node in enumerate(kinematics.nodes[1 : kinematics.chain_nodes]):
        parts.append(
            f'<link name="l{i + 1}">{mass}</link><joint name="j{i}" type="revolute"><parent link="l{i}"/>'
            f'<child link="l{i + 1}"/>{origin(node.node_in_parent)}<axis xyz="0 0 1"/><limit effort="1" '
            f'lower="{limits.lower[i]}" upper="{limits.upper[i]}" velocity="{limits.velocity[i]}"/></joint>'
        )
    last, tip_in_last = kinematics.attachments[robot.tips[0]]
    parts.append(f'<link name="tip"/><joint name="end" type="fixed"><parent link="l{last}"/><child link="tip"/>')
    return "".join(parts) + f"{origin(tip_in_last)}</joint></robot>"


class Peer:
    """Every peer has these settings. `gain` closes errors and `limit_gain` the room to a position limit, both in 1/s.

    `turning` is the m that a radian counts as. Unless `is_ramped`, nothing is added to keep an acceleration limit.
    """

    knobs: ClassVar[Knobs] = {
        "gain": (20.0, 5.0, 10.0, 50.0, 200.0),
        "limit_gain": (3.0, 1.0, 10.0),
        "turning": (0.3, 0.1, 1.0),
    }
    limits_jerk = False  # none of them can, so none is faulted for it

    def __init__(self, robot: Robot, period: float = DT, is_ramped: bool = True, **settings: Any) -> None:
        self.period, self.is_ramped, self.limits, self.rest = period, is_ramped, robot.limits, robot.home
        self.set = SimpleNamespace(**{name: values[0] for name, values in self.knobs.items()} | settings)
        self.urdf, self.out = chain_urdf(robot), SimpleNamespace(velocity=np.zeros(len(robot.home)))
        self.model = pin.buildModelFromXML(self.urdf)
        self._data, self._tip = self.model.createData(), self.model.getFrameId("tip")
        self.target: Any = None
        self.twist: Any = None
        self.build()

    def build(self) -> None:
        """Set the solver up."""

    def solve(self, q: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def command_pose(self, pose: np.ndarray) -> None:
        self.target, self.twist = pose, None

    def command_twist(self, twist: np.ndarray) -> None:
        self.twist = twist

    def step(self, q: np.ndarray) -> SimpleNamespace:
        self.out.velocity = self.solve(q)
        return self.out

    def linearise(self, q: np.ndarray) -> tuple[pin.SE3, np.ndarray, np.ndarray]:
        """The tip's pose, its Jacobian, and the twist that is asked for."""
        jacobian = pin.computeFrameJacobian(self.model, self._data, q, self._tip, pin.LOCAL_WORLD_ALIGNED)
        pose = pin.updateFramePlacement(self.model, self._data, self._tip)
        if self.twist is not None:
            return pose, jacobian, self.twist
        error = self.target[:3, 3] - pose.translation, pin.log3(self.target[:3, :3] @ pose.rotation.T)
        return pose, jacobian, self.set.gain * np.concatenate(error)

    def speed_bounds(self, q: np.ndarray) -> np.ndarray:
        """Downward and upward, from which each joint can still brake for its limit."""
        room = np.maximum([q - self.limits.lower - _MARGIN, self.limits.upper - q - _MARGIN], 0.0)
        braking = np.minimum(np.sqrt(self.limits.acceleration * room), self.set.limit_gain * room)
        return np.minimum(braking, self.limits.velocity)

    def ramp_to(self, velocity: np.ndarray) -> np.ndarray:
        """An acceleration limiter that keeps the direction of the change, for solvers that have none."""
        if not self.is_ramped:
            return velocity
        change = velocity - self.out.velocity
        return self.out.velocity + change / max(1.0, np.abs(change / (self.limits.acceleration * self.period)).max())
