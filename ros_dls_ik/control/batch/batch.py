"""The public `ServoBatch`."""

import copy
import logging
import math
import operator
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...collector import without_collections
from ...errors import CommandError, array_or_none, brief
from ...kernel.batch import LINE, Batch
from ...kernel.entries import entries
from ...kernel.status import BAD_INPUT
from ...kernel.tasks.kinds import KINDS
from ...model.obstacles import Obstacle, check_obstacles
from ...model.poses import Matrix
from ...model.robot import Robot
from ...spec import Spec
from ..servo import Servo
from ..settings import Settings
from .arms import Arms
from .pages import Words
from .result import BatchResult

MAX_ARMS = 65_536
_COUNT, _THREADS = Spec(int, "", "", 1, MAX_ARMS), Spec(int, "", "", 1, 1024)
_SHARE = 128  # arms that a thread takes at a time; fewer are done before it has started
_CACHED = 512  # arms, up to which a processor's cache holds them from step to step

_log = logging.getLogger("ros_dls_ik")


def _numbers(value: ArrayLike, what: str) -> Matrix:
    """Those that are not finite are one arm's fault, and no error."""
    array = array_or_none(value)
    if array.dtype.kind not in "fiu":
        raise CommandError(f"{what} must be an array of real numbers, got {brief(value)}")
    return array.astype(np.float64, copy=False)


class ServoBatch:
    """`count` servos of one robot, stepped by one call on `threads` cores, or on all. The rest is as for a `Servo`.

    Each arm gives, to the bit, what a `Servo` would for its rows as doubles. `servos[i]` is that arm's own `Servo`,
    for every call that a batch does not have. Use a batch from one thread. A copy or a pickle goes on exactly.

    `which` is a mask of bools or indices; None is all arms. A command takes a row for each of those, or one for all,
    and returns their numbers. A row that a `Servo` would refuse gets the number 0, and stops its arm with `BAD_INPUT`.
    """

    def __init__(
        self,
        robot: Robot,
        count: int,
        period: float = 0.001,
        threads: int | None = None,
        *,
        settings: Settings | None = None,
        output: str = "velocity",
        **fields: Any,
    ) -> None:
        count, threads = _COUNT.check("count", count), None if threads is None else _THREADS.check("threads", threads)
        self.__setstate__((Arms(Servo(robot, period, settings, output=output, **fields), count), threads))

    def __getstate__(self) -> tuple[Arms, int | None]:
        return self._arms, self._asked_threads

    def __copy__(self) -> "ServoBatch":
        return copy.deepcopy(self)

    def __setstate__(self, state: tuple[Arms, int | None]) -> None:
        self._arms, self._asked_threads = state
        arms, model = self._arms, self._arms.model
        self.robot, self.period, self.count = model.robot, model.period, len(arms.kernels)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.threads: int = self._asked_threads or cores or 1
        self._all, self._has_warned = np.arange(self.count), False
        self._batch = batch = Batch(arms=self.count, tips=len(self.robot.tips), row=0, record=0)
        batch.attach("arms", arms.kernels)
        batch.point_at("memory", arms.clones.dense)
        batch.busy_lines = arms.clones.busy_words // LINE if self.count > _CACHED else 0

    def __repr__(self) -> str:
        return f"<ServoBatch of {self.count} times {self.robot!r}, every {self.period:g} s>"

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Servo:
        if not -self.count <= operator.index(index) < self.count:
            raise IndexError(f"there is no arm {index} among {self.count}")
        return self._arms.own_servo(operator.index(index) % self.count)

    @property
    def settings(self) -> Settings:
        """The settings in force, with the robot's own defaults filled in."""
        return self._arms.model.settings

    @property
    def time(self) -> float:
        """The seconds that the steps so far have covered."""
        return self._arms.kernels[0].joints.timing.time

    def configure(self, **fields: Any) -> None:
        """Change fields of `Settings` for every arm, while running."""
        self._arms.configure(fields)

    def step(self, q: ArrayLike, elapsed: float | None = None) -> BatchResult:
        """Advance every arm from its measured joints: count x joints. `elapsed` is as for a `Servo`, and is for all.

        A wrong shape raises. Bad numbers do not; they brake their own arm and set its `BAD_INPUT`.
        """
        batch, core, rows = self._batch, self._arms.model.core, _numbers(q, "q")
        if rows.shape != (shape := (self.count, len(self.robot.joint_names))):
            raise CommandError(f"q must have shape {shape}, a row of joints for each arm, got shape {rows.shape}")
        records = np.empty((self.count, len(core.arm.record)))
        batch.point_at("rows", np.ascontiguousarray(rows))
        batch.point_at("records", records)
        batch.elapsed = self.period if elapsed is None else float(elapsed) if isinstance(elapsed, Real) else math.nan
        self._run(entries().step_arms, self.count)
        return BatchResult(records, core.names, self._arms.nearest_pairs(batch.nearest_pairs))

    def command_twist(
        self, twist: ArrayLike, frame: str | None = None, tip: str | None = None, *, which: ArrayLike | None = None
    ) -> Words:
        """As a `Servo`'s, with rows of `[vx vy vz wx wy wz]`."""
        return self._command("twist", twist, [(6,)], tip, frame, which)

    def command_pose(
        self, pose: ArrayLike, tip: str | None = None, frame: str | None = None, *, which: ArrayLike | None = None
    ) -> Words:
        """As a `Servo`'s, with 4x4s or with positions. With a `frame` it is as slow as a loop over servos."""
        return self._command("pose", pose, [(4, 4), (3,)], tip, frame, which)

    def command_delta(
        self, delta: ArrayLike, tip: str | None = None, frame: str | None = None, *, which: ArrayLike | None = None
    ) -> Words:
        """As a `Servo`'s, with rows of a translation and a rotation vector. With a `frame` it is as slow as a loop."""
        return self._command("delta", delta, [(6,)], tip, frame, which)

    def stop(self, which: ArrayLike | None = None) -> Words:
        """End every command of these arms, which then brake within the limits."""
        return np.array([self._arms.servo(index).stop() for index in self._chosen(which).tolist()], np.int64)

    def reset(self, which: ArrayLike | None = None) -> None:
        """Begin a new episode for these arms, as a `Servo` does. The others go on."""
        self._arms.reset(self._chosen(which))

    def set_obstacles(self, obstacles: Mapping[str, Obstacle], which: ArrayLike | None = None) -> None:
        """Replace all obstacles of these arms. Each arm has its own scene, in its own base."""
        chosen = self._chosen(which)
        check_obstacles(obstacles, self.robot)
        with without_collections():
            for index in chosen.tolist():
                if obstacles or index in self._arms.own:
                    (self._arms.guarded_servo if obstacles else self._arms.own_servo)(index).set_obstacles(obstacles)

    def _chosen(self, which: ArrayLike | None) -> Words:
        if which is None:
            return self._all
        array = np.atleast_1d(array_or_none(which))
        if array.ndim != 1 or (array.size and array.dtype.kind not in "biu"):
            raise CommandError(f"which must be a mask or indices, got {brief(which)}")
        if array.dtype.kind == "b":
            if len(array) != self.count:
                raise CommandError(f"a mask must have {self.count} entries, one for each arm, got {len(array)}")
            return np.flatnonzero(array)
        if array.size and not -self.count <= int(array.min()) <= int(array.max()) < self.count:
            raise CommandError(f"which names an arm that is not among the {self.count}: {brief(which)}")
        chosen = array.astype(np.int64) % self.count
        if len(np.unique(chosen)) < len(chosen):
            raise CommandError(f"which names an arm twice: {brief(which)}. A mask must be of bools")
        return chosen

    def _command(
        self,
        kind: str,
        value: ArrayLike,
        shapes: list[tuple[int, ...]],
        tip: str | None,
        frame: str | None,
        which: ArrayLike | None,
    ) -> Words:
        """The kernel takes the ordinary rows. Any other goes to its arm's `Servo`, which mends it or refuses it."""
        batch, chosen, rows = self._batch, self._chosen(which), _numbers(value, f"{kind}s")
        count = len(chosen)
        if rows.shape in shapes:
            rows = np.broadcast_to(rows, (count, *rows.shape))
        if rows.shape not in (wanted := [(count, *shape) for shape in shapes]):
            wanted_text = " or ".join(map(str, wanted))
            raise CommandError(f"{kind}s must have shape {wanted_text}, a row for each arm, got shape {rows.shape}")
        batch.tip, batch.kind, batch.node = self.robot.model.tip_index(tip), KINDS.index(kind), -1
        if frame:  # each arm must know where that link is
            for servo in self._arms.standing_for(chosen):
                batch.node, batch.link_in_node[...] = servo.core.links.attachment(frame)
        numbers = np.zeros(count, np.int64)
        if count and (kind == "twist" or not frame):
            for name, array in (("rows", rows.reshape(count, -1)), ("chosen", chosen), ("numbers", numbers)):
                batch.point_at(name, np.ascontiguousarray(array))
            self._run(entries().command_arms, count)
            if len(changed := np.flatnonzero(numbers < 0)):
                self._arms.arrange(chosen[changed], batch.told[changed])
        for row in np.flatnonzero(numbers == 0).tolist():
            servo = self._arms.servo(index := int(chosen[row]))
            try:
                numbers[row] = getattr(servo, f"command_{kind}")(rows[row], tip=tip, frame=frame)
            except CommandError as error:
                servo.core.end(BAD_INPUT)
                if not self._has_warned:
                    _log.warning(f"arm {index} of a batch stops with BAD_INPUT; later ones are not logged: {error}")
                self._has_warned = True
        return np.abs(numbers)

    def _run(self, entry: Callable[..., Any], count: int) -> None:
        """Each thread takes the next share when it is free. None outlives the call, so a process may fork."""
        helpers, shares = min(self.threads, count // _SHARE) - 1, iter(range(0, count, _SHARE))
        if helpers <= 0:
            entry(self._batch, 0, count)
            return

        def work() -> None:
            for first in shares:
                entry(self._batch, first, min(first + _SHARE, count))

        with ThreadPoolExecutor(helpers) as pool:
            jobs = [pool.submit(work) for _ in range(helpers)]
            work()
        for job in jobs:
            job.result()
