"""The libraries that keep a direction, by scaling the whole twist. Both are given each joint's braking speed."""

from typing import ClassVar

import numpy as np

from benchmarks.loop import moved
from benchmarks.peers.base import Knobs, Peer


class Drake(Peer):
    """`DoDifferentialInverseKinematics`, on Pinocchio's Jacobian. Where it finds no solution, it brakes."""

    knobs: ClassVar[Knobs] = {"own_ramp": (True, False), "posture_gain": (1.0, 0.0, 0.2, 5.0)}
    knobs |= {name: Peer.knobs[name] for name in ("gain", "limit_gain")}

    def build(self) -> None:
        from pydrake.multibody import inverse_kinematics as ik

        count, self._solve = len(self.rest), ik.DoDifferentialInverseKinematics
        self._parameters = parameters = ik.DifferentialInverseKinematicsParameters(count, count)
        parameters.set_time_step(self.period)
        parameters.set_nominal_joint_position(self.rest)
        parameters.set_joint_centering_gain(self.set.posture_gain * np.eye(count))
        if self.set.own_ramp and self.is_ramped:
            parameters.set_joint_acceleration_limits((-self.limits.acceleration, self.limits.acceleration))

    def solve(self, q: np.ndarray) -> np.ndarray:
        (_, jacobian, twist), (down, up) = self.linearise(q), self.speed_bounds(q)
        self._parameters.set_joint_velocity_limits((-down, up))
        velocity = self._solve(q, self.out.velocity, twist, jacobian, self._parameters).joint_velocities
        return self.ramp_to(0.0 * q if velocity is None else velocity)


class BarePlaco(Peer):
    """As its examples use it, for the speed benchmark: it closes a pose's whole error in a step, within the limits."""

    knobs = Peer.knobs | {"priority": ("soft", "scaled"), "posture_cost": (1e-2, 1e-3, 5e-2, 1.0)}

    def build(self) -> None:
        import placo

        self._robot = placo.RobotWrapper("chain.urdf", placo.Flags.ignore_collisions, self.urdf)
        self._solver = solver = placo.KinematicsSolver(self._robot)
        solver.mask_fbase(True)
        solver.enable_joint_limits(True)
        solver.enable_velocity_limits(True)
        solver.dt = self.period
        self._task = solver.add_frame_task("tip", np.eye(4))
        self._task.configure("tip", self.set.priority, 1.0, self.set.turning**2)
        self._names, self._posture = [f"j{i}" for i in range(len(self.rest))], solver.add_joints_task()
        self._posture.set_joints(dict(zip(self._names, self.rest, strict=True)))
        self._posture.configure("posture", "soft", self.set.posture_cost**2)
        self._q = self._robot.state.q.copy()

    def solve(self, q: np.ndarray) -> np.ndarray:
        return self.close_gap(q, self.target)

    def close_gap(self, q: np.ndarray, target: np.ndarray) -> np.ndarray:
        self._q[7:] = q  # after the floating base
        self._robot.state.q = self._q
        self._robot.update_kinematics()
        self._task.T_world_frame = target
        return self._solver.solve(False)[6:] / self.period


class Placo(BarePlaco):
    """It has no gains, so its targets are set one step ahead. With `own_ramp`, its joint limits bound acceleration."""

    knobs: ClassVar[Knobs] = {"own_ramp": (True, False), **BarePlaco.knobs, "priority": ("scaled", "soft")}

    def solve(self, q: np.ndarray) -> np.ndarray:
        (pose, _, twist), bounds = self.linearise(q), self.speed_bounds(q) * [[-1.0], [1.0]]
        if self.set.own_ramp and self.is_ramped:
            change = self.limits.acceleration * self.period
            bounds = np.clip(bounds, self.out.velocity - change, self.out.velocity + change)
        for name, low, high in zip(self._names, *(q + self.period * bounds).tolist(), strict=True):
            self._robot.set_joint_limits(name, low, high)
        self._posture.set_joints(dict(zip(self._names, (q + self.period * (self.rest - q)).tolist(), strict=True)))
        try:
            return self.ramp_to(self.close_gap(q, moved(pose.homogeneous, twist * self.period)))
        except RuntimeError:
            return self.ramp_to(0.0 * q)
