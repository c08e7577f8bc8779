"""An operator's hand, whose motion is partly beyond reach, is sent as a stream, as chunks and as one path.

The simulated hand moves for 10 s, in overlapping reaches of least jerk, to poses up to 80 mm and 0.25 rad from its
start. One more reach goes 30 mm beyond where the arm can follow, and back. The hand is sampled at 15 to 100 Hz, with
0.1 mm and 0.1 mrad of noise. Chunks last 1 s and come five times a second. The servo has the library's settings, at
500 Hz on the ideal plant (see `laws`). The Panda and the UR5e make 5 runs a column.

The rms error is from the tip to the hand at the same instant, so it includes lag and the stretch beyond reach. "3 s
after" is the worst distance from the last pose, 3 s after the hand has stopped. mink gets the same streams and an
acceleration limit. Its figure is the best of three gains and two dampings, on these very runs. To reach: a stream's rms
error is no more than mink's, and no path is left behind for good.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.loop import FAULTS, Loop, moved, unit_vector
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.senders import deliver
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo

RATES = (15, 30, 60, 100)  # Hz
SECONDS, PERIOD = 10.0, 0.002
_TREMOR = 1e-4  # m and rad, of the tracker


class Hand:
    def __init__(self, robot: Robot, random: np.random.Generator, beyond: float = 0.03) -> None:
        self.start, starts = robot.pose(robot.home), np.cumsum(random.uniform(0.4, 1.0, 30))
        self._starts = np.r_[starts[starts < SECONDS - 2.0], 2.5, 5.0]
        self._spans = np.r_[random.uniform(0.7, 1.5, len(self._starts) - 2), 2.0, 2.0]
        ends = [
            np.r_[0.08 * unit_vector(random), 0.25 * unit_vector(random)] * random.random() for _ in self._spans[3:]
        ]
        out = np.r_[self.start[:2, 3] / np.linalg.norm(self.start[:2, 3]), 0, 0, 0, 0]
        out *= _reach(robot, tuple(out)) + beyond
        self._ways = np.r_[np.diff([np.zeros(6), *ends, np.zeros(6)], axis=0), [out, -out]]

    def pose(self, time: float) -> np.ndarray:
        done = np.clip((time - self._starts) / self._spans, 0.0, 1.0)
        return moved(self.start, done**3 * (10.0 - 15.0 * done + 6.0 * done**2) @ self._ways)


@functools.cache
def _reach(robot: Robot, way: tuple[float, ...]) -> float:
    loop = Loop(functools.partial(Servo, period=0.01), robot, robot.home, period=0.01)
    loop.servo.command_twist(0.1 * np.array(way))
    loop.run(10.0)
    return loop.error_to(robot.pose(robot.home))[0]


def operate(law: Callable[..., Any], robot: Robot, form: str, rate: int, seed: int, runs: int = 5) -> dict[str, float]:
    random, squares, ends, faults = np.random.default_rng(seed), [], [], 0
    for _ in range(runs):
        hand, times = Hand(robot, random), np.arange(0.0, SECONDS, 1 / rate)
        poses = np.array([moved(hand.pose(time), random.normal(0.0, _TREMOR, 6)) for time in times])
        loop = Loop(lambda robot: law(robot, PERIOD), robot, robot.home, period=PERIOD)
        every, length = {"stream": (1, 1), "chunks": (rate // 5, rate), "path": (len(times), len(times))}[form]

        def send(index: int, servo=loop.servo, poses=poses, times=times, every=every, length=length) -> None:
            part = slice(index * every, index * every + length)
            servo.command_pose(poses[index]) if length == 1 else servo.command_trajectory(times[part], poses[part])

        deliver(loop, SECONDS + 3.0, times[::every], send)
        judged = range(0, round(SECONDS / PERIOD), 7)
        misses = [(robot.pose(loop.positions[tick]) - hand.pose(tick * PERIOD))[:3, 3] for tick in judged]
        squares.append(np.square(misses).sum(axis=1).mean())
        ends.append(loop.error_to(poses[-1])[0])
        faults += bool(loop.flags & FAULTS or loop.broken_limits())
    return {"rms mm": 1e3 * np.sqrt(np.mean(squares)), "mm off, 3 s after": 1e3 * max(ends), "faults or broken": faults}


def best_of_mink(robot: Robot, rate: int, seed: int) -> float:
    from benchmarks.peers.weighted import Mink

    choices = [{"gain": gain, "error_damping": damping} for gain in (10.0, 20.0, 50.0) for damping in (0.1, 1.0)]
    laws = [functools.partial(Mink, limit_gain=10.0, posture_cost=1e-3, **choice) for choice in choices]
    return min(operate(law, robot, "stream", rate, seed)["rms mm"] for law in laws)


def main() -> None:
    for name, robot in {"Panda": panda(), "UR5e": vendor_ur5e()}.items():
        columns = {f"{name}, {rate} Hz": {"mink's stream: rms mm": best_of_mink(robot, rate, 0)} for rate in RATES}
        for column, rate in zip(columns.values(), RATES, strict=True):
            for form in ("stream", "chunks", "path"):
                column |= {f"{form}: {key}": value for key, value in operate(Servo, robot, form, rate, 0).items()}
        print_table(columns)
