"""A new task and a new bound each take one file and one line of registration, beside their call or their setting.

Each is added to a copy of the package, which then runs as plain Python, with noisy encoders.
"""

import functools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_runtime import run_plain

from benchmarks.loop import FAULTS, Loop
from benchmarks.robots import READY, panda
from ros_dls_ik import Servo, Status
from ros_dls_ik.apps.plant import Plant

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[1]
PERIOD, NOISE = 0.01, 2e-5  # s, rad
RISE, REACH = 0.05, 0.7  # m

HEIGHT = '''"""Hold the tip at a height in the base."""

from ..maths.linear import copy, fill, put
from ..runtime.compiler import kernel
from .tip import Context, Tip


@kernel
def take(tip: Tip, context: Context) -> None:
    tip.target[2, 3], tip.task.is_target = tip.order.sample.pose[2, 3], True


@kernel
def measure(tip: Tip, context: Context) -> None:
    fill(tip.pose_error, 0.0)
    tip.pose_error[2] = tip.target[2, 3] - tip.pose[2, 3]


@kernel
def aim(tip: Tip, context: Context) -> int:
    measure(tip, context)
    fill(tip.task.feed, 0.0)
    copy(tip.task.error, tip.pose_error)
    put(tip.requested, tip.task.closing_rate, tip.task.error)
    return 0
'''
COMMAND_HEIGHT = """    def command_height(self, height: float, tip: str | None = None) -> int:
        index, incoming, _ = self._tip(tip)
        incoming[2, 3] = height
        return self._accept(index, KINDS.index("height"))

"""

SPHERE = '''"""Keeps a tip within `max_reach` of the base."""

from ..maths.linear import add, fill
from ..maths.spatial import column, length
from ..runtime.compiler import kernel
from ..tuning import Tuning
from .stop import Stop, keep_within

_MARGIN = 0.001  # m


@kernel
def keep(stop: Stop, tuning: Tuning) -> None:
    reach = length(column(stop.pose, 3)) + 1e-300
    fill(stop.row, 0.0)
    for axis in range(3):
        add(stop.row, stop.pose[axis, 3] / reach, stop.jacobian[axis])
    keep_within(stop, tuning.max_reach - reach, _MARGIN)
'''
MAX_REACH = '    max_reach: float = setting(math.inf, float, "How far a tip may be from the base.", "m", 0.0)\n'


@pytest.fixture
def package(tmp_path):
    for folder in ("benchmarks", "config", "urdf"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    return shutil.copytree(ROOT / "ros_dls_ik", tmp_path / "ros_dls_ik", ignore=shutil.ignore_patterns("__pycache__"))


def insert(file, text, before):
    """`before` is a pattern, which must match once."""
    changed, count = re.subn(before, lambda match: text + match[0], file.read_text(), flags=re.MULTILINE)
    assert count == 1, f"{before} is in {file.name} {count} times"
    file.write_text(changed)


def register(file, names, name):
    line = re.search(rf"^{names} = \(.*\)$", file.read_text(), re.MULTILINE)[0]
    file.write_text(file.read_text().replace(line, f'{line[:-1]}, "{name}")'))


def add_the_task(package):
    (package / "kernel/tasks/height.py").write_text(HEIGHT)
    register(package / "kernel/tasks/kinds.py", "KINDS", "height")
    insert(package / "control/servo.py", COMMAND_HEIGHT, before=r"^    def stop\(")


def add_the_bound(package):
    (package / "kernel/guard/sphere.py").write_text(SPHERE)
    register(package / "kernel/guard/bounds.py", "BOUNDS", "sphere")
    insert(package / "control/settings.py", MAX_REACH, before="^    max_tilt:")
    insert(package / "kernel/tuning.py", "    max_reach: float\n", before="^    max_tilt:")


def figures_of(trial, package):
    program = f"import json, test_recipes; print(json.dumps(test_recipes.{trial.__name__}()))"
    return json.loads(run_plain(program, package.parent))


def noisy_loop(**settings):
    law = functools.partial(Servo, period=PERIOD, **settings)
    return Loop(law, panda(), READY, functools.partial(Plant, noise=NOISE), PERIOD)


def rise():
    run, start = noisy_loop(), panda().pose(READY)
    run.run(0.3)
    number, results = run.servo.command_height(start[2, 3] + RISE), []
    for _ in range(200):
        run.run(PERIOD)
        results.append(run.out)
    shifts = run.poses(slice(-201, None), every=1)[:, :3, 3] - start[:3, 3]
    return {
        "shifts": shifts.tolist(),
        "errors": [out.pose_error.tolist() for out in results],
        "requests": [out.requested.tolist() for out in results],
        "residuals": [out.residual.tolist() for out in results],
        "flags": [int(out.status) for out in results],
        "answered": all(out.command == number for out in results),
        "joints": np.array(run.positions[-100:]).tolist(),
        "broken": run.broken_limits(),
    }


def test_a_new_task_arrives_reports_the_truth_and_rests(package):
    add_the_task(package)
    seen = {name: np.array(values) for name, values in figures_of(rise, package).items()}
    shifts, flags = seen["shifts"], seen["flags"]
    assert shifts[-1] == pytest.approx([0, 0, RISE], abs=1e-3)
    assert abs(shifts[-1, 2] - RISE) < 1e-4 and shifts[:, 2].max() < RISE + 1e-3
    assert seen["answered"] and not seen["broken"].size and not (flags & (FAULTS | Status.BLOCKED)).any()

    left, is_reached = RISE - shifts[:-1, 2], (flags & Status.REACHED) != 0
    assert is_reached[100:].all() and np.abs(left[is_reached]).max() < 2e-4
    assert seen["errors"][:, 2] == pytest.approx(left, abs=1e-4) and not np.delete(seen["errors"], 2, axis=1).any()
    speeds = np.diff(shifts, axis=0) / PERIOD
    assert seen["residuals"][:, :3] == pytest.approx(seen["requests"][:, :3] - speeds, abs=5e-3)
    assert seen["residuals"][0, 2] > 0.5 and np.abs(seen["residuals"][100:]).max() < 5e-3
    assert np.ptp(seen["joints"], axis=0).max() < 10 * NOISE


def push_outward():
    place, figures = panda().pose(READY)[:3, 3], {}
    for name, settings in (("free", {}), ("bound", {"max_reach": REACH})):
        run = noisy_loop(**settings)
        run.servo.command_twist(np.r_[place / np.linalg.norm(place), 0, 0, 0])
        run.run(0.6 if name == "free" else 1.2)
        figures[name] = {
            "reaches": np.linalg.norm(run.poses(every=1)[:, :3, 3], axis=1).tolist(),
            "status": int(run.out.status),
            "flags": run.flags,
            "residual": float(np.linalg.norm(run.out.residual[:3])),
            "broken": run.broken_limits(),
        }
    return figures


def test_a_new_bound_brakes_a_fast_twist_in_time_and_says_so(package):
    add_the_bound(package)
    free, bound = figures_of(push_outward, package).values()
    assert max(free["reaches"]) > REACH + 0.05 and not free["flags"] & Status.WORKSPACE_LIMIT
    assert np.diff(bound["reaches"]).max() / PERIOD > 0.4
    assert bound["reaches"][-1] > REACH - 0.003 and max(bound["reaches"]) < REACH
    assert Status.WORKSPACE_LIMIT | Status.BLOCKED in Status(bound["status"])
    assert bound["residual"] == pytest.approx(1.0, abs=0.01) and not (bound["flags"] & FAULTS or bound["broken"])
