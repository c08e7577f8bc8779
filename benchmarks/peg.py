"""A stream of poses leads a round peg straight down at 10 mm/s, to a depth of 20 mm, 1 mm beside the axis of its hole.

MuJoCo runs without gravity, and the controller at 500 Hz. The arms are the Panda and the six-axis arm of `press`, on
the position and the velocity actuators of `dynamics`. The peg is 20 mm across, with 0.1 mm of play to each side. The
hole has 12 sides, a 2 mm chamfer and a friction of 0.3. Each cell has four holes, which are off toward 0, 100, 200 and
290 degrees from the base's x. The force is the greatest mean over 0.1 s of the contacts' normal forces. "mm short" is
what the depth lacks, 1 s after the path ends.

- ros_dls_ik has a wrist sensor with 0.3 N of noise, and `stiffness=300`, which was chosen on these same holes. Its
  figures are the worst of a sensor that is 0, 10 and 20 ms late.
- mink takes no force. It tries six settings for each hole: gains from 2 to 500 per s, and on position actuators its own
  joints or the measured ones. Its figures are of the run with the least force that brings the peg within 2 mm of its
  depth, or else of the run with the least force.
"""

import collections
import itertools
import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from benchmarks.loop import FAULTS, means, moved
from benchmarks.peers.weighted import Mink
from benchmarks.press import ARMS
from benchmarks.springs import SpringPlant, made_up, makers_panda
from benchmarks.table import print_table
from ros_dls_ik import Servo

PERIOD = 0.002  # s
DEPTH, _GAP, _OFFSET = 0.02, 0.003, 0.001  # m: to be reached, over the hole at first, and beside its axis
_SPEED, _SETTLING = 0.01, 1.0  # m/s of the path, and s after its end
_RADIUS, _PLAY, _CHAMFER = 0.01, 1e-4, 0.002  # m
_SIDES = 12  # of the hole
_STEEL = {"friction": [0.3, 0, 0], "solref": [0.004, 1]}
_NOISE = np.repeat([0.3, 0.01], 3)  # N, N m
IN_WITHIN = 2.0  # mm of the depth
_SENSORS = {"Panda": "panda_hand", "six axes": "tool0"}
_DIRECTIONS = np.radians([0, 100, 200, 290])
_LATE = (0.0, 0.01, 0.02)  # s, of the sensor
YIELDING = {"stiffness": 300.0}
_MINK_SETTINGS = {
    "position": [{"gain": gain, "is_blind": True} for gain in (2, 5, 20)]
    + [{"gain": gain} for gain in (200, 300, 500)],
    "velocity": [{"gain": gain} for gain in (2, 3, 5, 10, 20, 50)],
}

Law = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # the joints, a target and a reading to a command


def _placed(pose: np.ndarray) -> dict[str, np.ndarray]:
    return {"pos": pose[:3, 3], "quat": np.roll(pin.Quaternion(pose[:3, :3].copy()).coeffs(), 1)}


def _add_hole(spec: mujoco.MjSpec, mouth: np.ndarray) -> None:
    """Each side is one convex piece. Two boxes would meet in a ledge, on which a peg that is pressed hard catches."""
    bore = _RADIUS + _PLAY
    profile = [(bore, -2 * DEPTH), (bore, -_CHAMFER), (bore + _CHAMFER, 0), (3 * bore, 0), (3 * bore, -2 * DEPTH)]
    spec.add_mesh(name="side", uservert=np.ravel([(x, y, z) for x, z in profile for y in (-bore, bore)]))
    for side in range(_SIDES):
        pose = pin.SE3(pin.rpy.rpyToMatrix(0, 0, 2 * math.pi * side / _SIDES), mouth).homogeneous
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="side", **_placed(pose), **_STEEL)


class PegPlant(SpringPlant):
    """The peg ends at the tip, and hangs on a sensor at the link `sensor`. The hole is off toward `direction`."""

    def __init__(self, arm: str, actuators: str, direction: float) -> None:
        self.robot, q, stiffness = ARMS[arm]()
        spec, self.sensor = made_up(self.robot, q, stiffness) if stiffness else makers_panda(), _SENSORS[arm]
        spec.geoms[-1].contype = spec.geoms[-1].conaffinity = 0  # the ball
        data = mujoco.MjData(spec.compile())
        data.qpos[:] = q
        mujoco.mj_kinematics(data.model, data)
        hand, tip = data.body(data.model.site("tip").bodyid[0]), self.robot.pose(q)[:3, 3]
        base_in_hand = pin.SE3(hand.xmat.reshape(3, 3), hand.xpos).inverse().homogeneous
        peg = spec.site("tip").parent.add_body()
        centre = base_in_hand @ moved(np.eye(4), tip + np.array([0, 0, 0.03]))
        peg.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[_RADIUS, 0.03, 0], **_placed(centre), **_STEEL)
        peg.add_site(name="sensor", **_placed(base_in_hand @ self.robot.pose(q, self.sensor)))
        for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="sensor")
        self._mouth = tip + np.array([_OFFSET * math.cos(direction), _OFFSET * math.sin(direction), -_GAP])
        _add_hole(spec, self._mouth)
        super().__init__(spec, q, actuators=actuators)

    @property
    def reading(self) -> np.ndarray:
        """MuJoCo's sensors give what the arm exerts on the tool."""
        return -self._data.sensordata

    @property
    def depth(self) -> float:
        return self._mouth[2] - self.tip[2]


def ours(plant: PegPlant, actuators: str, **settings: Any) -> Law:
    servo = Servo(plant.robot, PERIOD, output=actuators, **settings)

    def law(q: np.ndarray, target: np.ndarray, reading: np.ndarray) -> np.ndarray:
        servo.set_wrench(reading, frame=plant.sensor)
        servo.command_pose(target)
        out = servo.step(q)
        assert not out.status & FAULTS, out.status
        return getattr(out, actuators)

    return law


def mink(plant: PegPlant, actuators: str, is_blind: bool = False, **settings: Any) -> Law:
    """One that `is_blind` integrates its own joints, as its examples do. Otherwise it starts from the measured ones."""
    peer, own = Mink(plant.robot, PERIOD, **settings), plant.q
    peer.rest = plant.q
    peer.build()

    def law(q: np.ndarray, target: np.ndarray, _: np.ndarray) -> np.ndarray:
        peer.command_pose(target)
        velocity = peer.step(own if is_blind else q).velocity
        own[:] = (own if is_blind else q) + PERIOD * velocity
        return own if actuators == "position" else velocity

    return law


def insert(
    law: Callable[..., Law], arm: str, actuators: str, direction: float, late: float = 0.02, **settings: Any
) -> dict[str, float]:
    plant, random = PegPlant(arm, actuators, direction), np.random.default_rng(0)
    step, start, forces = law(plant, actuators, **settings), plant.robot.pose(plant.q), []
    readings = collections.deque([plant.reading], maxlen=round(late / PERIOD) + 1)
    for time in np.arange(0.0, (_GAP + DEPTH) / _SPEED + _SETTLING, PERIOD):
        target = moved(start, (0.0, 0.0, -min(_SPEED * time, _GAP + DEPTH)))
        plant.command(step(plant.q, target, readings[0] + _NOISE * random.standard_normal(6)))
        plant.advance(PERIOD)
        readings.append(plant.reading)
        forces.append(plant.force)
    return {"most force N": means(forces, PERIOD).max(), "mm short": 1e3 * (DEPTH - plant.depth)}


def _best_of_mink(arm: str, actuators: str, direction: float) -> dict[str, float]:
    runs = [insert(mink, arm, actuators, direction, **settings) for settings in _MINK_SETTINGS[actuators]]
    return min(runs, key=lambda run: (abs(run["mm short"]) > IN_WITHIN, run["most force N"]))


def main() -> None:
    columns = {}
    for arm, actuators in itertools.product(_SENSORS, _MINK_SETTINGS):
        own = [[insert(ours, arm, actuators, way, late, **YIELDING) for late in _LATE] for way in _DIRECTIONS]
        peer = [[_best_of_mink(arm, actuators, way)] for way in _DIRECTIONS]
        column = columns[f"{arm}, {actuators}"] = {}
        for key, (law, holes) in itertools.product(own[0][0], (("ros_dls_ik", own), ("mink", peer))):
            column[f"{key}, {law}"] = ", ".join(f"{max(run[key] for run in runs):.1f}" for runs in holes)
    print_table(columns)
