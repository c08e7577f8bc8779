"""An MJCF's robot in MuJoCo, on the model's own actuators. MuJoCo is an extra, so import this only on demand."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from ..errors import DescriptionError, DlsError, brief
from ..model.description import Description
from ..model.robot import Robot
from .plant import Vector

_WITHOUT = "or set physics to false (dls_ik demo --no-physics)"
_LONGEST = 0.1  # s that one call simulates, so that a model too heavy for real time slows down and does not freeze
_POSITION_GAIN = 20.0  # 1/s, of the loop that makes a velocity actuator follow positions
_ON_A_JOINT = (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
_DYNAMICS = mujoco.mjtDyn
_FOLLOWING = (_DYNAMICS.mjDYN_NONE, _DYNAMICS.mjDYN_FILTER, _DYNAMICS.mjDYN_FILTEREXACT, _DYNAMICS.mjDYN_INTEGRATOR)
_log = logging.getLogger("ros_dls_ik")


class _Actuator(NamedTuple):
    """ctrl = offset + scale * the joint's position or velocity."""

    ctrl: int
    source: int
    takes_velocity: bool
    scale: float
    offset: float


class _Tool(NamedTuple):
    frame: str  # the link at and in which its wrench is
    origin: Vector  # live views of the tip's position and axes
    axes: Vector
    geoms: np.ndarray  # whether the chain cannot move each against the tip
    sensors: list[Vector]  # live views of a force's and a torque's readings; or empty


def _compile(description: Description) -> mujoco.MjModel:
    try:
        spec = mujoco.MjSpec.from_string(description.mjcf)
        spec.modelfiledir, spec.strippath = str(description.folder or ""), False  # the text has full paths
        spec.compiler.discardvisual, spec.compiler.fusestatic = True, False  # nothing is drawn; any body may be a tip
        return spec.compile()
    except ValueError as error:
        raise DescriptionError(
            f"MuJoCo refuses the model: {' '.join(str(error).split())[:300]}; mend it, {_WITHOUT}"
        ) from None


class Physics:
    """Vectors are over all independent joints of the robot. Only those that are `driven` are commanded.

    `by_position` says whether the robot is commanded in positions, or in velocities.
    """

    def __init__(self, robot: Robot, start: Vector, driven: Sequence[str], by_position: bool) -> None:
        mujoco.set_mju_user_warning(lambda text: _log.warning(f"MuJoCo: {text}"))  # or it writes a file where it runs
        self._robot, self._by_position = robot, by_position
        self._model = model = _compile(robot.model.description)
        self._data, self._timestep = mujoco.MjData(model), model.opt.timestep
        couplings, index = robot.model.description.couplings, robot.model.kinematics.source_index
        # By MuJoCo's number: a joint's source, and the gear and offset by which it follows that.
        self._joints = {
            number: (index[couplings[name].leader], *couplings[name][1:])
            for number in range(model.njnt)
            if (name := model.joint(number).name) in couplings
        }
        leaders = [number for number in self._joints if model.joint(number).name in index]
        self._sources = [self._joints[number][0] for number in leaders]
        self._qpos, self._qvel = model.jnt_qposadr[leaders], model.jnt_dofadr[leaders]
        self.q, self.velocity, self._goal = start.copy(), np.zeros_like(start), start.copy()
        self._place(start)
        self._actuators = self._take_actuators({index[name] for name in driven})
        self._tools = [self._tool(tip) for tip in robot.tips]
        self.wrench_frames = [tool.frame for tool in self._tools]

    def _place(self, start: Vector) -> None:
        """The keyframe `home` places loose objects and sets the other actuators, such as a gripper's."""
        model, data = self._model, self._data
        key = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home")
        if key >= 0:
            data.ctrl[:], data.act[:] = model.key_ctrl[key], model.key_act[key]
            data.qpos[:] = model.key_qpos[key]
        for number, (source, gear, offset) in self._joints.items():
            data.qpos[model.jnt_qposadr[number]] = gear * start[source] + offset
        mujoco.mj_forward(model, data)

    def _take_actuators(self, driven: set[int]) -> list[_Actuator]:
        actuators = [
            each for number in range(len(self._model.actuator_trnid)) if (each := self._actuator(number, driven))
        ]
        for source in sorted(driven - {each.source for each in actuators}):
            name = brief(self._robot.model.kinematics.sources[source])
            raise DescriptionError(f"joint {name} has no position or velocity actuator; give it one, {_WITHOUT}")
        return actuators

    def _actuator(self, number: int, driven: set[int]) -> _Actuator | None:
        """One whose force is gain * ctrl + constant + spring * length + damper * speed, on a driven joint."""
        model = self._model
        on_joint = mujoco.mjtTrn(model.actuator_trntype[number]) in _ON_A_JOINT
        source, gear, offset = self._joints.get(model.actuator_trnid[number, 0] if on_joint else -1, (-1, 0.0, 0.0))
        gain, (constant, spring, damper) = model.actuator_gainprm[number, 0], model.actuator_biasprm[number, :3]
        dynamics = _DYNAMICS(model.actuator_dyntype[number])
        if (
            source not in driven
            or not (gain and min(spring, damper) < 0.0)
            or mujoco.mjtGain(model.actuator_gaintype[number]) != mujoco.mjtGain.mjGAIN_FIXED
            or mujoco.mjtBias(model.actuator_biastype[number]) != mujoco.mjtBias.mjBIAS_AFFINE
            or dynamics not in _FOLLOWING
        ):
            return None
        # Since MuJoCo 4 an actuator may have several controls and outputs.
        ctrl, output = (
            getattr(model, name, range(number + 1))[number] for name in ("actuator_ctrladr", "actuator_outadr")
        )
        per_unit = -(spring or damper) * model.actuator_gear[output, 0] / gain
        scale, shift = per_unit * gear, (per_unit * offset if spring else 0.0) - constant / gain
        if dynamics != _DYNAMICS.mjDYN_NONE:
            self._data.act[model.actuator_actadr[number]] = shift + (scale * self.q[source] if spring else 0.0)
        if dynamics == _DYNAMICS.mjDYN_INTEGRATOR:
            return _Actuator(ctrl, source, True, scale, 0.0) if spring else None
        return _Actuator(ctrl, source, not spring, scale, shift)

    def _sensors_on(self, body: int) -> tuple[str, list[Vector]] | None:
        """The first site that is fixed to this body and has both a force and a torque sensor."""
        model, kinds = self._model, (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE)
        for site in np.flatnonzero(model.body_weldid[model.site_bodyid] == model.body_weldid[body]).tolist():
            found = [np.flatnonzero((model.sensor_type == int(kind)) & (model.sensor_objid == site)) for kind in kinds]
            if all(map(len, found)):
                return model.site(site).name, [self._data.sensor(int(numbers[0])).data for numbers in found]
        return None

    def _tool(self, tip: str) -> _Tool:
        model, is_site = self._model, tip in self._robot.model.description.notes.sites
        number = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE if is_site else mujoco.mjtObj.mjOBJ_BODY, tip)
        if number < 0:
            raise DescriptionError(f"the tip {brief(tip)} is no site or body of the MJCF; choose one, {_WITHOUT}")
        chain = [joint for joint, (source, *_) in self._joints.items() if source < len(self._robot.joint_names)]
        moved, carrier = set(model.jnt_bodyid[chain].tolist()), np.zeros(model.nbody, dtype=int)
        for body in range(1, model.nbody):
            carrier[body] = body if body in moved else carrier[model.body_parentid[body]]
        view = self._data.site(number) if is_site else self._data.body(number)
        body = model.site_bodyid[number] if is_site else number
        frame, sensors = self._sensors_on(body) or (tip, [])
        return _Tool(frame, view.xpos, view.xmat.reshape(3, 3), carrier[model.geom_bodyid] == carrier[body], sensors)

    def advance(self, seconds: float, goal: Vector, velocity: Vector) -> None:
        """`goal` and `velocity` are where and how fast the drives would have the joints by the end of that time."""
        model, data, seconds = self._model, self._data, min(seconds, _LONGEST)
        steps = math.ceil(seconds / self._timestep)
        for step in range(1, steps + 1):
            position = self._goal + (goal - self._goal) * (step / steps)
            speed = velocity + self._by_position * _POSITION_GAIN * (position - self.q)
            for ctrl, source, takes_velocity, scale, offset in self._actuators:
                data.ctrl[ctrl] = offset + scale * (speed if takes_velocity else position)[source]
            model.opt.timestep = seconds / steps
            mujoco.mj_step(model, data)
            self.q[self._sources], self.velocity[self._sources] = data.qpos[self._qpos], data.qvel[self._qvel]
        self._goal = goal.copy()
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:  # MuJoCo has put the robot back at its zero
            raise DlsError(f"MuJoCo's simulation became unstable; shorten the model's timestep, {_WITHOUT}")

    def wrenches(self) -> list[Vector]:
        """For each tip, what the world exerts on its tool: at and in its `wrench_frames`, in N and N m.

        MuJoCo's sensors read the opposite, what the arm exerts on the tool, with the tool's weight and inertia.
        """
        return [-np.concatenate(tool.sensors) if tool.sensors else self._contact_wrench(tool) for tool in self._tools]

    def _contact_wrench(self, tool: _Tool) -> Vector:
        data, one, wrench = self._data, np.zeros(6), np.zeros((2, 3))
        first, second = (tool.geoms[data.contact.geom] & (data.contact.geom >= 0)).T  # -1 is a flex
        for number in np.flatnonzero(first != second).tolist():
            mujoco.mj_contactForce(self._model, data, number, one)  # on the second geom, in the contact's axes
            contact = data.contact[number]
            force, torque = (1.0 if second[number] else -1.0) * one.reshape(2, 3) @ contact.frame.reshape(3, 3)
            wrench += force, torque + np.cross(contact.pos - tool.origin, force)
        return (wrench @ tool.axes).ravel()
