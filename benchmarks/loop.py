"""A controller and a plant in closed loop, judged on the plant's joints alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pinocchio as pin

from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

DT = 0.001
FAULTS = Status.NOT_FOLLOWING | Status.BAD_INPUT
PERIODS = (0.001, 0.002, 0.004, 0.01, 0.02)
_MEAN_OF = 0.1  # s; sliding contacts bounce


def ideal_plant(q: np.ndarray) -> Plant:
    return Plant(q)


def lagging_plant(q: np.ndarray) -> Plant:
    return Plant(q, delay=0.005, lag=0.02, noise=2e-5, seed=int(1e6 * np.abs(q).sum()))


class Loop:
    """Records every position and command. A law is anything that is built and called like `Servo`."""

    def __init__(
        self, law: Callable[[Robot], Any], robot: Robot, q: Any, plant: Any = ideal_plant, period: float = DT
    ) -> None:
        self.period = period
        self.robot, self.servo, self.plant = robot, law(robot), plant(np.array(q, dtype=float))
        self.positions, self.velocities = [self.plant.q], [np.zeros(len(q))]
        self.out: Any = None
        self.flags = 0  # all that any step has shown

    def run(self, seconds: float, command: Callable[[float], Any] | None = None, every: float = 1) -> slice:
        """Call `command(time)` once in `every` ticks. Returns where this stretch lies in the records."""
        start, due = len(self.positions), 0.0
        for tick in range(round(seconds / self.period)):
            if command is not None and tick >= due:
                command(tick * self.period)
                due += every
            self.out = self.servo.step(self.plant.measure())
            self.flags |= int(getattr(self.out, "status", 0))
            self.velocities.append(self.out.velocity.copy())
            if self.robot.mobile:  # its limits are in its own axes
                self.velocities[-1][:3] = self.out.base_twist
                self.plant.wheels.command(self.out.base_twist)
            if hasattr(self.out, "position"):
                self.plant.command(self.out.position, True)
            else:
                self.plant.command(self.velocities[-1])
            self.plant.advance(self.period)
            self.positions.append(self.plant.q)
        return slice(start, len(self.positions))

    def poses(self, stretch: slice = slice(None), every: int = 5) -> np.ndarray:
        return np.array([self.robot.pose(q) for q in self.positions[stretch][::-every][::-1]])

    def error_to(self, target: np.ndarray) -> tuple[float, float]:
        """Metres and radians from the plant's tip to a pose."""
        pose = self.robot.pose(self.plant.q)
        return float(np.linalg.norm(target[:3, 3] - pose[:3, 3])), angle_between(target, pose)

    def peak_acceleration(self, stretch: slice, mean_of: int = 1) -> float:
        velocities = np.array(self.velocities[stretch])
        means = velocities[: len(velocities) // mean_of * mean_of].reshape(-1, mean_of, velocities.shape[1]).mean(1)
        return float(np.abs(np.diff(means, axis=0)).max() / (mean_of * self.period))

    def broken_limits(self) -> list[str]:
        kinds = broken_limits(self.robot, np.array(self.positions), np.array(self.velocities), self.period)
        return [kind for kind in kinds if kind != "jerk" or getattr(self.servo, "limits_jerk", True)]


def varied_loop(robot: Robot, q: Any, run: int, plant: Any = ideal_plant, **settings: Any) -> Loop:
    """By their number, runs take turns through the periods, and through the library's settings and the node's."""
    period, settings = PERIODS[run % len(PERIODS)], (GENTLE_SETTINGS if run % 2 else {}) | settings
    return Loop(lambda robot: Servo(robot, period, **settings), robot, q, plant, period)


def reported(servo: Any) -> Any:
    """With the joints off the chain where the referees take them to be."""
    kinematics = servo.robot.model.kinematics
    servo.set_other_joints(dict(zip(kinematics.sources, kinematics.neutral, strict=True)))
    return servo


def broken_limits(robot: Robot, positions: np.ndarray, velocities: np.ndarray, period: float = DT) -> list[str]:
    """Which kinds of limit were broken. Starting outside a position limit is no fault; going further is."""
    limits, slack = robot.limits, 1 + 1e-6
    low, high = np.minimum(limits.lower, positions[0]), np.maximum(limits.upper, positions[0])
    kept = {
        "position": (positions >= low - 1e-9) & (positions <= high + 1e-9),
        "speed": np.abs(velocities) <= limits.velocity * slack,
        "acceleration": np.abs(np.diff(velocities, axis=0)) <= limits.acceleration * period * slack,
        "jerk": np.abs(np.diff(velocities, 2, axis=0)) <= limits.jerk * period**2 * slack,
    }
    return [kind for kind, holds in kept.items() if not holds.all()]


def angle_between(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(pin.log3(a[:3, :3] @ b[:3, :3].T)))


def moved(pose: np.ndarray, displacement: Any) -> np.ndarray:
    """The pose after a translation and, if given, a rotation vector, both in the base's axes."""
    result, displacement = pose.copy(), np.asarray(displacement, dtype=float)
    result[:3, 3] += displacement[:3]
    if len(displacement) > 3:
        result[:3, :3] = pin.exp3(displacement[3:]) @ pose[:3, :3]
    return result


def near_home(robot: Robot, random: np.random.Generator, spread: float) -> np.ndarray:
    low, high = robot.model.span
    return random.uniform(np.maximum(low + 0.02, robot.home - spread), np.minimum(high - 0.02, robot.home + spread))


def unit_vector(random: np.random.Generator) -> np.ndarray:
    vector = random.normal(size=3)
    return vector / np.linalg.norm(vector)


def along_and_off(poses: np.ndarray, start: np.ndarray, twist: np.ndarray) -> np.ndarray:
    """For each pose: seconds of `twist` from `start` to the nearest point of its line; metres and degrees off."""
    weighted = twist * np.repeat([1.0, 0.09], 3)
    rows, time = [], 0.0
    for pose in poses:
        for _ in range(2):
            point = moved(start, twist * time)
            gap = np.r_[pose[:3, 3] - point[:3, 3], pin.log3(pose[:3, :3] @ point[:3, :3].T)]
            lead = gap @ weighted / (twist @ weighted)
            time += lead
        gap -= lead * twist
        rows.append((time, np.linalg.norm(gap[:3]), np.degrees(np.linalg.norm(gap[3:]))))
    return np.array(rows)


def means(forces: Any, interval: float) -> np.ndarray:
    """Of forces that are so many s apart, over each stretch of `_MEAN_OF`."""
    window = round(_MEAN_OF / interval)
    return np.convolve(forces, np.ones(window) / window, "valid")


def swing(forces: np.ndarray) -> float:
    """The N by which a force goes both up and down. A ringing one does, and one that settles does not."""
    return float(min((np.maximum.accumulate(each) - each).max() for each in (forces, -forces)))
