"""`dls_ik demo --camera`: its processes on the fake clock, judged by the scene that only the camera is told of."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState
from test_depth_camera import body_at, placed

from ros_dls_ik import DlsError, Robot, Sphere
from ros_dls_ik.apps.waypoints import read_waypoints
from ros_dls_ik.control.compounds import obstacle_from_entry
from ros_dls_ik.model.robot import PRESETS
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo

pytestmark = pytest.mark.once


def start(ros, program):
    return ros.start(program.executable, *program.ros_arguments(ros.folder))


def true_scene(camera):
    entries = {}
    for key, value in camera.parameters.items():
        if key.startswith("obstacles."):
            entries.setdefault(key.split(".")[1], {})[key.split(".")[2]] = value
    return [placed(name, obstacle_from_entry(entry)) for name, entry in entries.items()]


def test_the_arm_slides_along_what_only_the_camera_sees(ros):
    demo, robot = Demo("/", ParameterFile(), {"rate": 50.0}, {}, films=True), Robot.load("panda")
    sim, camera, servo, _ = demo.core()
    assert not any(key.startswith("obstacles") for key in servo.parameters)
    camera.parameters.update(rate=4.0, width=120, height=90)
    states = ros.listen(JointState, "joint_states")
    *_, planner = [start(ros, each) for each in (sim, camera, servo, *demo.planners(ros.folder))]
    ros.await_log(planner, "reached waypoint 3 ('right')")
    scene, postures = true_scene(camera), [np.array(each.position) for each in states[::5]]
    gaps = np.array([min(a.distance_to(b, 0.1) for a in body_at(robot, q) for b in scene) for q in postures])
    near = np.array([robot.pose(q[:7])[:3, 3] for q in postures])[gaps < 0.045]
    assert gaps.min() > 0.02 and "blocked" not in planner.log
    assert np.ptp(near[:, 1]) > 0.2 and near[:, 2].max() > 0.38  # along the drum, and over the tour's line at 0.34


@pytest.mark.parametrize("preset", PRESETS)
def test_each_presets_tour_cuts_through_its_scene_between_free_waypoints(preset, tmp_path):
    demo, robot = Demo("/cell", ParameterFile(), {"robot": preset}, {}, films=True), Robot.load(preset)
    scene = true_scene(demo.core()[1])
    assert demo.viewer({}).parameters["backdrop"] == "/cell/dls_sim_camera/scene"
    for planner, tip in zip(demo.planners(tmp_path), robot.tips, strict=False):
        start = robot.pose(robot.home, tip)[:3, 3]
        _, left, right, _ = (w.position + w.is_offset * start for w in read_waypoints(planner.parameters["waypoints"]))
        dots = [placed("", Sphere(1e-3, point)) for point in (left, right, 0.5 * (left + right))]
        *ends, middle = (min(dot.measure(solid).min_distance for solid in scene) for dot in dots)
        assert min(ends) > 0.05 and middle < 0.02


def test_another_robot_needs_a_scene_of_its_own(tmp_path):
    given = {"robot": str(Path(__file__).parent / "arm6.urdf"), "tip": ["tool0"]}
    with pytest.raises(DlsError, match="give dls_sim_camera its `obstacles`"):
        Demo("/", ParameterFile(), given, {}, films=True)
    file = tmp_path / "scene.yaml"
    file.write_text(
        "dls_sim_camera: {ros__parameters: {obstacles: {a: {type: sphere, radius: 1, position: [2, 0, 0]}}}}"
    )
    for robot in (given, {"robot": "panda"}):
        camera = Demo("/", ParameterFile(file), robot, {}, films=True).core()[1]
        assert [each.solid.name for each in true_scene(camera)] == ["a"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"position": [1.0, 0.0]}, "position must"),
        ({"position": [0.0, 0.0, 0.3]}, "cannot look at the place where it is"),
    ],
)
def test_a_camera_that_has_no_place_is_refused(ros, parameters, cause):
    camera = ros.start("dls_sim_camera", robot="2r", **parameters)
    assert camera.wait() == 2 and cause in camera.log
