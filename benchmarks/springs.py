"""Any robot in MuJoCo, on position or velocity actuators, with made-up masses, a ball for a tool, and a table."""

import mujoco
import numpy as np

from benchmarks.robots import corpus_file
from ros_dls_ik import Robot

STEP = 0.001  # s
_BALL = 0.01  # m
_FRICTION = 0.5
_MASS = 8.0  # kg of a whole arm, for each metre of its length
_FIRM = 200.0  # N m s/rad, the least gain of a velocity actuator
_SOFT = 80.0  # N m/rad
_DAMPING = 0.05  # s, times a joint's stiffness


def made_up(robot: Robot, q: np.ndarray, stiffness: float) -> mujoco.MjSpec:
    """Every joint has this stiffness, in N m/rad. The model is built at `q`, in the base's axes."""
    spec, joints = mujoco.MjSpec(), robot.model.description.joints
    spec.option.integrator, spec.compiler.degree = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, False
    points = [robot.pose(q, joints[name].child)[:3, 3] for name in robot.joint_names] + [robot.pose(q)[:3, 3]]
    body, origin = spec.worldbody, np.zeros(3)
    for index, (name, axis) in enumerate(zip(robot.joint_names, robot.jacobian(q)[3:].T, strict=True)):
        reach = points[index + 1] - points[index]
        mass = _MASS * (np.linalg.norm(reach) + 0.02)
        body, origin = body.add_body(pos=points[index] - origin), points[index]
        body.mass, body.ipos, body.inertia, body.explicitinertial = mass, 0.5 * reach, [0.003 * mass] * 3, True
        body.add_joint(name=name, axis=axis, ref=q[index], armature=stiffness * 5e-5)
        actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=stiffness, kv=_DAMPING * stiffness)
    body.add_site(name="tip", pos=reach)
    body.add_geom(size=[_BALL, 0, 0], pos=reach + np.array([0, 0, _BALL]), friction=[_FRICTION, 0, 0])
    return spec


def makers_panda() -> mujoco.MjSpec:
    """With its published masses, gains and torque limits."""
    return mujoco.MjSpec.from_file(str(corpus_file("mujoco/panda.xml")))


class SpringPlant:
    """The table lies so many m under the tip. Under `gravity`, position actuators start settled, short of their goal.

    `actuators` are the model's own "position" ones, those made "soft", or "velocity" ones with their damping as gain.
    """

    def __init__(
        self, spec: mujoco.MjSpec, q: np.ndarray, table: float = 9.0, gravity: bool = False, actuators: str = "position"
    ) -> None:
        plane = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1], pos=[0, 0, -9], name="table")
        plane.friction, plane.solref, spec.option.timestep = [_FRICTION, 0, 0], [0.004, 1], STEP
        spec.option.gravity = [0, 0, -9.81 * gravity]
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        gain, bias, is_spring = self._model.actuator_gainprm, self._model.actuator_biasprm, actuators != "velocity"
        if actuators == "soft":
            gain[:, 0], bias[:, 1], bias[:, 2] = _SOFT, -_SOFT, -_DAMPING * _SOFT
        elif not is_spring:
            gain[:, 0], bias[:, 1], self._model.actuator_ctrllimited[:] = np.maximum(-bias[:, 2], _FIRM), 0, 0
            bias[:, 2] = -gain[:, 0]
        self._data.qpos[:], self._data.ctrl[:] = q, q * is_spring
        mujoco.mj_forward(self._model, self._data)
        self.advance(6.0 * gravity * is_spring)
        self._model.geom("table").pos[2] = self.tip[2] - table

    @property
    def q(self) -> np.ndarray:
        return self._data.qpos.copy()

    @property
    def setpoint(self) -> np.ndarray:
        return self._data.ctrl.copy()

    @property
    def tip(self) -> np.ndarray:
        return self._data.site("tip").xpos.copy()

    @property
    def force(self) -> float:
        """N with which the tool presses on the table."""
        total, one = 0.0, np.zeros(6)
        for contact in range(self._data.ncon):
            mujoco.mj_contactForce(self._model, self._data, contact, one)
            total += one[0]
        return total

    def measure(self) -> np.ndarray:
        return self.q

    def command(self, values: np.ndarray, is_position: bool = False) -> None:
        self._data.ctrl[:] = values

    def pull(self, force: np.ndarray) -> None:
        """On the tip, in N, from now on."""
        site, self._data.qfrc_applied[:] = self._model.site("tip"), 0.0
        point = self._data.site_xpos[site.id]
        mujoco.mj_applyFT(self._model, self._data, force, np.zeros(3), point, site.bodyid[0], self._data.qfrc_applied)

    def advance(self, seconds: float) -> None:
        mujoco.mj_step(self._model, self._data, round(seconds / STEP))
