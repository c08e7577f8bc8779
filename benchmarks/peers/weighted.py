"""The libraries that weigh a frame's error against a posture's, in a QP."""

import contextlib
from typing import ClassVar

import numpy as np
import pinocchio as pin

from benchmarks.loop import moved
from benchmarks.peers.base import Knobs, Peer

_TOLERANCE = 1e-12  # rad; daqp's own is a tenth of what the acceleration limit allows in a step


class Weighted(Peer):
    """`damping` is lambda squared, and `error_damping` that for each square metre of error."""

    knobs = Peer.knobs | {
        "posture_cost": (1e-2, 1e-3, 5e-2),
        "damping": (1e-12, 1e-4, 2.5e-3),
        "error_damping": (0.0, 0.1, 1.0),
    }

    @property
    def task_gain(self) -> float:
        """The share of the error to close in a step."""
        return min(self.set.gain * self.period, 1.0)

    @property
    def lm_damping(self) -> float:
        """All three multiply theirs by the square of the step that is asked for."""
        return self.set.error_damping / self.task_gain**2

    def ahead_of(self, pose: np.ndarray) -> np.ndarray:
        """The target that the task's gain turns into the twist."""
        return moved(pose, self.twist * self.period / self.task_gain)


class Pink(Weighted):
    """Its own acceleration limit can make its QP infeasible. It then brakes."""

    knobs: ClassVar[Knobs] = {"own_ramp": (True, False), **Weighted.knobs}

    def build(self) -> None:
        import pink
        from pink.limits import AccelerationLimit, ConfigurationLimit, VelocityLimit

        model, chosen = self.model, self.set
        self._pink, self._state = pink, pink.Configuration(model, model.createData(), self.rest)
        self._frame = pink.FrameTask("tip", 1.0, chosen.turning, self.lm_damping, self.task_gain)
        self._tasks = [self._frame, pink.PostureTask(chosen.posture_cost, gain=self.period)]
        self._tasks[1].set_target(self.rest)
        self._acceleration = AccelerationLimit(model, self.limits.acceleration.copy())
        self._limits = [ConfigurationLimit(model, chosen.limit_gain * self.period), VelocityLimit(model)]
        self._limits += [self._acceleration] if chosen.own_ramp else []

    def solve(self, q: np.ndarray) -> np.ndarray:
        self._state.update(q)
        self._frame.gain, target = self.task_gain, self.target
        if self.twist is not None:  # its error is along a screw, so a twist's target must be near
            self._frame.gain = 1.0
            target = moved(self._state.get_transform_frame_to_world("tip").homogeneous, self.twist * self.period)
        self._frame.set_target(pin.SE3(target))
        self._acceleration.set_last_integration(self.out.velocity, self.period)
        options = {"limits": self._limits, "safety_break": False, "primal_tol": _TOLERANCE}
        try:
            velocity = self._pink.solve_ik(self._state, self._tasks, self.period, "daqp", self.set.damping, **options)
        except self._pink.exceptions.NoSolutionFound:
            return self.ramp_to(0.0 * q)
        return velocity if self.set.own_ramp else self.ramp_to(velocity)


class Mink(Weighted):
    def build(self) -> None:
        import mink
        import mujoco

        model, chosen = mujoco.MjModel.from_xml_string(self.urdf), self.set
        self._mink, self._state = mink, mink.Configuration(model)
        self._frame = mink.FrameTask("tip", "body", 1.0, chosen.turning, self.task_gain, self.lm_damping)
        self._tasks = [self._frame, mink.PostureTask(model, chosen.posture_cost, self.period)]
        self._tasks[1].set_target(self.rest)
        speeds = {f"j{i}": speed for i, speed in enumerate(self.limits.velocity)}
        self._limits = [
            mink.ConfigurationLimit(model, chosen.limit_gain * self.period),
            mink.VelocityLimit(model, speeds),
        ]

    def solve(self, q: np.ndarray) -> np.ndarray:
        self._state.update(q)
        self._frame.gain, target = self.task_gain, self.target
        if self.twist is not None:  # as for pink
            self._frame.gain = 1.0
            target = moved(
                self._state.get_transform_frame_to_world("tip", "body").as_matrix(), self.twist * self.period
            )
        self._frame.set_target(self._mink.SE3.from_matrix(target))
        velocity, options = 0.0 * q, {"limits": self._limits, "primal_tol": _TOLERANCE}
        with contextlib.suppress(self._mink.NoSolutionFound):
            velocity = self._mink.solve_ik(self._state, self._tasks, self.period, "daqp", self.set.damping, **options)
        return self.ramp_to(velocity)


class Oink(Weighted):
    """RoboPlan's. `ramp` is its own acceleration limit, that with its braking for the target, or ours."""

    knobs: ClassVar[Knobs] = {
        "ramp": ("braking", "own", "added"),
        **Weighted.knobs,
        "posture_rank": (1, 2),
        "tolerance": (1e-8, 1e-6),
    }

    def build(self) -> None:
        from roboplan import core
        from roboplan import optimal_ik as ik

        chosen, limits, count, options = self.set, self.limits, len(self.rest), ik.OinkSettings()
        options.eps_abs = chosen.tolerance
        self._scene = scene = core.Scene("chain", core.loadUrdfSceneDescriptionFromXml(self.urdf))
        self._solver = solver = ik.Oink(scene, options)
        frame = ik.FrameTaskOptions(1.0, chosen.turning**2, self.task_gain, self.lm_damping)
        self._frame = ik.FrameTask(solver, scene, core.CartesianConfiguration("", "tip", np.eye(4)), frame)
        posture = ik.ConfigurationTaskOptions(self.period, priority=chosen.posture_rank)
        weights = np.full(count, chosen.posture_cost**2)
        self._tasks = [self._frame, ik.ConfigurationTask(solver, self.rest.copy(), weights, posture)]
        self._acceleration = ik.AccelerationLimit(solver, self.period, limits.acceleration.copy())
        self._limits = [ik.PositionLimit(solver, chosen.limit_gain * self.period)]
        self._limits += [ik.VelocityLimit(solver, self.period, limits.velocity.copy())]
        self._limits += [] if chosen.ramp == "added" else [self._acceleration]
        self._step = np.zeros(count)

    def solve(self, q: np.ndarray) -> np.ndarray:
        target = self.target if self.twist is None else self.ahead_of(self._scene.forwardKinematics(q, "tip"))
        self._frame.setTargetFrameTransform(target)
        try:
            if self.set.ramp == "braking" and self.twist is None:
                self._solver.solveIk(q, self._tasks, [], self._step, self.set.damping)
                self._acceleration.setTargetDisplacement(self._step / self.task_gain)
            if self.set.ramp != "added":
                self._acceleration.setLastVelocity(self.out.velocity)
            self._solver.solveIk(q, self._tasks, self._limits, self._step, self.set.damping)
        except RuntimeError:
            self._step[:] = 0.0
        return self.ramp_to(self._step / self.period)  # its own limit holds only to its solver's tolerance
