"""The layout that `docs/architecture.md` describes."""

import ast
import importlib.util
import inspect
from pathlib import Path

import pytest

import ros_dls_ik

pytestmark = pytest.mark.once
PACKAGE = Path(ros_dls_ik.__file__).parent
SHARED = {"angles", "collector", "errors", "spec", "installation"}
EVERYWHERE = ("maths.", "runtime.", "joints.", "timing.", "status.", "tuning.", "estimate.state.")
STANDS_ON = {
    "kernel": set(),
    "model": set(),
    "control": {"kernel", "model"},
    "apps": {"control", "model"},
    "ros": {"control", "model"},
    "nodes": {"apps", "ros", "control", "model"},
    "viewer": {"apps", "ros", "control", "model"},
    "stack": {"nodes", "viewer", "apps", "ros", "control", "model"},
    "cli": {"stack", "nodes", "viewer", "apps", "ros", "control", "model"},
}


def imports_of(folder):
    """Each file under the folder, or the one file, with each name that it imports, and whether that is ours."""
    for path in sorted((PACKAGE / folder).rglob("*.py")) or [PACKAGE / folder]:
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{module}.{alias.name}" for alias in node.names]
            else:
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in names:
                yield (
                    path.relative_to(PACKAGE).as_posix(),
                    name.removeprefix("ros_dls_ik."),
                    name.startswith("ros_dls_ik"),
                )


def test_every_folder_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(STANDS_ON)


@pytest.mark.parametrize("layer", STANDS_ON)
def test_imports_point_one_way(layer):
    allowed = STANDS_ON[layer] | SHARED | {layer}
    assert [(file, name) for file, name, ours in imports_of(layer) if ours and name.split(".")[0] not in allowed] == []


def test_only_the_runtime_imports_numba_and_nothing_below_ros_imports_ros():
    for file, name, ours in imports_of(""):
        top = "" if ours else name.split(".")[0]
        assert top not in ("numba", "llvmlite") or file.startswith("kernel/runtime/"), file
        is_ros = top in ("rclpy", "launch", "launch_ros") or top.endswith(("_msgs", "_srvs", "_interfaces"))
        assert not is_ros or file.split("/")[0] in ("ros", "nodes", "viewer", "stack", "cli", "client.py"), file


@pytest.mark.parametrize(
    ("part", "allowed"),
    [
        ("maths", ("maths.", "runtime.")),
        ("estimate", (*EVERYWHERE, "estimate.")),
        ("guard", (*EVERYWHERE, "mobile.plane.", "guard.")),
        ("reference", (*EVERYWHERE, "reference.", "guard.braking.")),
        ("tasks", (*EVERYWHERE, "reference.", "guard.braking.", "touch.", "tasks.")),
        ("route", (*EVERYWHERE, "guard.", "descent.", "reference.joint_points.", "mobile.plane.", "route.")),
        ("mobile", (*EVERYWHERE, "estimate.", "guard.", "reference.joint_follower.", "solve.", "tasks.", "mobile.")),
        ("touch", (*EVERYWHERE, "estimate.", "touch.")),
        ("solve", (*EVERYWHERE, "solve.", "guard.braking.", "guard.limiter.", "tasks.rows.", "tasks.posture.")),
    ],
)
def test_a_stage_sees_only_its_own_inputs(part, allowed):
    assert all(
        name.removeprefix("kernel.").startswith(allowed) for _, name, ours in imports_of(f"kernel/{part}") if ours
    )


def test_only_control_touches_the_kernels_memory_and_only_the_latch_writes_faults():
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE).as_posix()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute):
                assert node.attr != "arm" or file.startswith(("control/", "kernel/")), file
                is_write = isinstance(node.ctx, ast.Store) and ast.unparse(node.value).endswith("latch")
                assert not is_write or file == "kernel/latch.py", file


def test_everything_public_has_a_docstring_of_its_own():
    robot = ros_dls_ik.Robot.load("2r")
    results = (
        ros_dls_ik.Servo(robot).step(robot.home),
        ros_dls_ik.dls([[1]], [1]),
        ros_dls_ik.solve_ik(robot, [1, 1, 0]),
    )
    for public in (*(getattr(ros_dls_ik, name) for name in ros_dls_ik.__all__), *map(type, results)):
        members = [
            member.__func__ if isinstance(member, classmethod) else member
            for name, member in vars(public).items()
            if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property | classmethod))
        ]
        for each in (public, *members):
            assert each.__doc__ and not each.__doc__.startswith(f"{public.__name__}("), each


@pytest.mark.parametrize("folder", ["control/supervision", "nodes"])
def test_supervision_and_the_nodes_are_given_their_clock(folder):
    readers = {
        file for file, name, ours in imports_of(folder) if not ours and name.split(".")[0] in ("time", "datetime")
    }
    assert readers <= {"nodes/servo/command_input.py"}  # test/lockstep.py replaces its clock
