"""RoboPlan's RRT-Connect on a clutter problem. It keeps no clearance, and looks at an edge every 0.05 rad."""

import time
from typing import Any, NamedTuple

import numpy as np

from benchmarks.robots import corpus_file
from ros_dls_ik.model.poses import rigid


class Way(NamedTuple):
    postures: np.ndarray
    searched: float  # s
    shortened: float  # s, with the search


def rrt_way(problem: dict[str, Any], names: list[str], seed: int, timeout: float, stride: float) -> Way | None:
    from roboplan import core, rrt

    scene = core.Scene("clutter", core.loadUrdfSceneDescription(corpus_file("../clutter/panda.urdf")))
    scene.importSrdf(corpus_file("../clutter/panda.srdf").read_text())
    scene.addGroup("arm", names)
    for number, (kind, size, pose) in enumerate(problem["obstacles"]):
        placed = np.asfortranarray(rigid(pose[:3], pose[3:])), np.ones(4)
        if kind == "box":
            scene.addBoxGeometry(str(number), "universe", core.Box(*size), *placed)
        else:
            scene.addCylinderGeometry(str(number), "universe", core.Cylinder(size[1], size[0]), *placed)
        scene.setCollisions([(str(number), str(other)) for other in range(number)], False)
    options = rrt.RRTOptions("arm", 100_000, stride, max_planning_time=timeout, rrt_connect=True)
    planner = rrt.RRT(scene, options)
    shortener = core.PathShortcutter(scene, core.PathShortcuttingOptions("arm", seed=seed))
    planner.setRngSeed(seed)
    ends = [core.JointConfiguration(names, np.array(problem[end])) for end in ("start", "goal")]
    started = time.thread_time()
    try:
        path = planner.plan(*ends)
    except RuntimeError:
        return None
    searched = time.thread_time() - started
    path = shortener.shortcut(path)
    return Way(np.array(path.positions), searched, time.thread_time() - started)
