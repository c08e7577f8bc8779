"""Line and Hold on a MuJoCo Panda with the published inertias, under gravity, through velocity actuators."""

import functools
from xml.etree import ElementTree

import mujoco
import numpy as np

from benchmarks import scenarios
from benchmarks.robots import corpus_file
from benchmarks.table import print_table
from ros_dls_ik import Servo

_GAINS = (3000, 3000, 2000, 2000, 600, 600, 300)  # N m s / rad
_ARMATURE = 0.1  # kg m^2, for the rotors


@functools.cache
def _model(compensated: bool) -> mujoco.MjModel:
    root = ElementTree.parse(corpus_file("panda_hand.urdf")).getroot()
    for link in root.findall("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    torques = [float(root.find(f"joint[@name='panda_joint{i}']/limit").get("effort")) for i in range(1, 8)]
    for finger in root.findall("joint[@type='prismatic']"):
        finger.set("type", "fixed")
        for mimic in finger.findall("mimic"):
            finger.remove(mimic)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    spec.option.timestep, spec.option.integrator = 0.001, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for body in spec.bodies:
        body.gravcomp = float(compensated)
    for joint, gain, torque in zip(spec.joints, _GAINS, torques, strict=True):
        # No hard stops: the servo alone has to keep the position limits.
        joint.limited, joint.armature = mujoco.mjtLimited.mjLIMITED_FALSE, _ARMATURE
        actuator = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-torque, torque))
        actuator.set_to_velocity(kv=gain)
    return spec.compile()


class MujocoPlant:
    def __init__(self, q: np.ndarray, compensated: bool) -> None:
        self._model, self.q = _model(compensated), q
        self._data = mujoco.MjData(self._model)
        self._data.qpos[:] = q

    def measure(self) -> np.ndarray:
        return self.q

    def command(self, velocity: np.ndarray) -> None:
        self._data.ctrl[:] = velocity

    def advance(self, seconds: float) -> None:
        mujoco.mj_step(self._model, self._data, round(seconds / self._model.opt.timestep))
        self.q = self._data.qpos.copy()


def main() -> None:
    columns = {}
    for name, compensated in (("Gravity compensated", True), ("Not compensated", False)):
        plant = functools.partial(MujocoPlant, compensated=compensated)
        columns[name] = {
            f"{scenario.__name__.capitalize()}: {key}": value
            for scenario in (scenarios.line, scenarios.hold)
            for key, value in scenario(Servo, 0, plant=plant).items()
        }
    print_table(columns)
