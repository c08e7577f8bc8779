"""Other solvers behind `Servo`'s calls, each on the same chain with the same limits.

The QP libraries get the task gain (20/s), posture gain (1/s) and rotation weight that the servo has.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pinocchio as pin

from benchmarks.loop import DT, moved
from ros_dls_ik import Robot

GAIN, ROTATION_WEIGHT, POSTURE_COST = 20.0, 0.3, 1e-2
_TOLERANCE = 1e-12  # rad; daqp's own is a tenth of what the acceleration limit allows in a step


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
    limits_jerk = False  # none of them can, so none is faulted for it

    def __init__(self, robot: Robot) -> None:
        self.limits, self.rest = robot.limits, robot.home
        self.turning_weight = ROTATION_WEIGHT if len(robot.home) > 2 else 0.0
        self.out = SimpleNamespace(velocity=np.zeros(len(robot.home)))
        self.target: Any = None
        self.twist: Any = None

    def command_pose(self, pose: np.ndarray) -> None:
        self.target, self.twist = pose, None

    def command_twist(self, twist: np.ndarray) -> None:
        self.twist = twist

    def step(self, q: np.ndarray) -> SimpleNamespace:
        self.out.velocity = self.solve(q)
        return self.out

    def solve(self, q: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def ramp_to(self, velocity: np.ndarray) -> np.ndarray:
        change = velocity - self.out.velocity
        return self.out.velocity + change / max(1.0, np.abs(change / (self.limits.acceleration * DT)).max())


class PlainDls(Peer):
    """The textbook adaptive rule with a posture term, then speed, braking and acceleration limiters."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._model = pin.buildModelFromXML(chain_urdf(robot))
        self._data, self._tip = self._model.createData(), self._model.getFrameId("tip")
        self._weights = np.repeat([1.0, self.turning_weight], 3)

    def gains(self, sigma: np.ndarray) -> np.ndarray:
        return sigma / (sigma**2 + max(0.0, 0.05**2 - sigma[-1] ** 2))

    def solve(self, q: np.ndarray) -> np.ndarray:
        jacobian = pin.computeFrameJacobian(self._model, self._data, q, self._tip, pin.LOCAL_WORLD_ALIGNED)
        task = self.twist
        if task is None:
            pose = pin.updateFramePlacement(self._model, self._data, self._tip)
            turn = pin.log3(self.target[:3, :3] @ pose.rotation.T)
            task = GAIN * np.concatenate([self.target[:3, 3] - pose.translation, turn])
        left, sigma, right = np.linalg.svd(self._weights[:, None] * jacobian, full_matrices=False)
        posture = self.rest - q
        velocity = right.T @ (self.gains(sigma) * (left.T @ (self._weights * task)) - right @ posture) + posture
        velocity /= max(1.0, np.abs(velocity / self.limits.velocity).max())
        room = np.maximum([q - self.limits.lower - 0.01, self.limits.upper - q - 0.01], 0.0)
        down, up = np.minimum(np.sqrt(self.limits.acceleration * room), GAIN * room)
        change = self.limits.acceleration * DT
        ramped = np.clip(self.ramp_to(np.clip(velocity, -down, up)), -1.3 * down, 1.3 * up)
        return np.clip(ramped, self.out.velocity - change, self.out.velocity + change)


class JParse(PlainDls):
    """The gains of arXiv 2505.00306 with gamma 0.1, and the same limiters."""

    def gains(self, sigma: np.ndarray) -> np.ndarray:
        return sigma / np.maximum(sigma, 0.1 * sigma[0]) ** 2


class Pink(Peer):
    def __init__(self, robot: Robot) -> None:
        import pink
        from pink.limits import AccelerationLimit, ConfigurationLimit, VelocityLimit

        super().__init__(robot)
        model = pin.buildModelFromXML(chain_urdf(robot))
        self._pink, self._state = pink, pink.Configuration(model, model.createData(), robot.home)
        self._tasks = [pink.FrameTask("tip", 1.0, self.turning_weight), pink.PostureTask(POSTURE_COST, gain=DT)]
        self._tasks[1].set_target(self.rest)
        # With the default gain on position limits, the acceleration limit often makes the QP infeasible.
        self._limits = [ConfigurationLimit(model, config_limit_gain=0.003), VelocityLimit(model)]
        self._limits.append(AccelerationLimit(model, self.limits.acceleration.copy()))

    def solve(self, q: np.ndarray) -> np.ndarray:
        self._state.update(q)
        target, self._tasks[0].gain = self.target, GAIN * DT
        if self.twist is not None:
            target = moved(self._state.get_transform_frame_to_world("tip").homogeneous, self.twist * DT)
            self._tasks[0].gain = 1.0
        self._tasks[0].set_target(pin.SE3(target))
        self._limits[2].set_last_integration(self.out.velocity, DT)
        try:
            return self._pink.solve_ik(
                self._state, self._tasks, DT, "daqp", limits=self._limits, safety_break=False, primal_tol=_TOLERANCE
            )
        except self._pink.exceptions.NoSolutionFound:
            return self.ramp_to(0.0 * q)


class Mink(Peer):
    """It has no acceleration limit, so `ramped` adds a limiter; the speed benchmark leaves that off."""

    def __init__(self, robot: Robot, ramped: bool = True) -> None:
        import mink
        import mujoco

        super().__init__(robot)
        model = mujoco.MjModel.from_xml_string(chain_urdf(robot))
        self._mink, self._state, self._ramped = mink, mink.Configuration(model), ramped
        self._tasks = [
            mink.FrameTask("tip", "body", 1.0, self.turning_weight),
            mink.PostureTask(model, POSTURE_COST, DT),
        ]
        self._tasks[1].set_target(self.rest)
        speeds = {f"j{i}": speed for i, speed in enumerate(self.limits.velocity)}
        self._limits = [mink.ConfigurationLimit(model, gain=0.003), mink.VelocityLimit(model, speeds)]

    def solve(self, q: np.ndarray) -> np.ndarray:
        self._state.update(q)
        target, self._tasks[0].gain = self.target, GAIN * DT
        if self.twist is not None:
            target = moved(self._state.get_transform_frame_to_world("tip", "body").as_matrix(), self.twist * DT)
            self._tasks[0].gain = 1.0
        self._tasks[0].set_target(self._mink.SE3.from_matrix(target))
        try:
            velocity = self._mink.solve_ik(
                self._state, self._tasks, DT, "daqp", limits=self._limits, primal_tol=_TOLERANCE
            )
        except self._mink.NoSolutionFound:
            velocity = 0.0 * q
        return self.ramp_to(velocity) if self._ramped else velocity


class Placo(Peer):
    """For the speed benchmark: poses only. It closes the whole error in a step, within the limits."""

    def __init__(self, robot: Robot) -> None:
        import placo

        super().__init__(robot)
        self._robot = placo.RobotWrapper("chain.urdf", placo.Flags.ignore_collisions, chain_urdf(robot))
        self._solver = solver = placo.KinematicsSolver(self._robot)
        solver.mask_fbase(True)
        solver.enable_joint_limits(True)
        solver.enable_velocity_limits(True)
        solver.dt = DT
        self._task = solver.add_frame_task("tip", robot.pose(self.rest))
        self._task.configure("tip", "soft", 1.0, ROTATION_WEIGHT**2)
        posture = solver.add_joints_task()
        posture.set_joints({f"j{i}": value for i, value in enumerate(self.rest)})
        posture.configure("posture", "soft", POSTURE_COST**2)
        self._q = self._robot.state.q.copy()

    def solve(self, q: np.ndarray) -> np.ndarray:
        self._q[7:] = q  # after the floating base
        self._robot.state.q = self._q
        self._robot.update_kinematics()
        self._task.T_world_frame = self.target
        return self._solver.solve(False)[6:] / DT
