import importlib.util

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.robots import MissingRobot

UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, database=None, max_examples=150, **UNTIMED)
settings.load_profile("seeded")

if importlib.util.find_spec("rclpy") is None:
    collect_ignore = [
        "test_demo.py",
        "test_docs.py",
        "test_gripper_actions.py",
        "test_node.py",
        "test_node_clouds.py",
        "test_node_faults.py",
        "test_node_jobs.py",
        "test_node_meshes.py",
        "test_node_moveit.py",
        "test_node_planner.py",
        "test_node_routes.py",
        "test_node_scene.py",
        "test_sim_base.py",
        "test_touch_demo.py",
        "test_wire.py",
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except MissingRobot as reason:
        pytest.skip(str(reason))
    except Exception:
        if graph := item.funcargs.get("ros") or item.funcargs.get("processes"):
            item.add_report_section("call", "logs of the nodes", graph.logs())
        raise


@pytest.fixture(scope="session")
def warm_cache():
    """Compile once, before any test waits for a node to start."""
    from ros_dls_ik.kernel.entries import entries

    entries()


@pytest.fixture
def message_type(monkeypatch):
    """Gives a type that has no wheel, such as "control_msgs/JointJog". Call it before starting a node that needs it."""
    pytest.importorskip("rclpy")
    from benchmarks.message_types import provide

    return lambda name: provide(name, monkeypatch)


@pytest.fixture
def scene():
    """The viewer's, with no browser on it."""
    from ros_dls_ik.viewer.server import serving

    with serving("127.0.0.1", 0, print) as (server, _):
        yield server.scene


@pytest.fixture
def processes(warm_cache, tmp_path, request):
    """A ROS domain of this test's own, on loopback, with a node in it. Tests marked `both` run the executables."""
    pytest.importorskip("rclpy")
    from forking import ForkingGraph, PatientGraph

    with (PatientGraph if request.node.get_closest_marker("both") else ForkingGraph)(tmp_path) as graph:
        graph.favoured = ("dls_servo", "dls_sim", "dls_watchdog")  # over a browser that renders in software
        yield graph


@pytest.fixture
def ros(warm_cache, tmp_path, request, monkeypatch):
    """Likewise, but the nodes run in this process and on a fake clock, unless the test is marked `live`."""
    pytest.importorskip("rclpy")
    from lockstep import LockstepGraph

    if request.node.get_closest_marker("live"):
        yield request.getfixturevalue("processes")
    else:
        with LockstepGraph(tmp_path, monkeypatch) as graph:
            yield graph
