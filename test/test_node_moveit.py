"""`~/planning_scene`: its bytes, and the node. `test_planning_scene.py` has what it means."""

import importlib
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import Point, Point32, Pose, Transform, TransformStamped, Twist, Wrench
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from rig import Rig, twist_message
from test_node_jobs import set_parameters
from test_planning_scene import at, octree
from test_respawn import respawn
from test_scene_meshes import SQUARE, items_of, outcome
from trajectory_msgs.msg import JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

from ros_dls_ik import DlsError, Status
from ros_dls_ik.control.scene.recipes import build
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.markers import known_obstacles
from ros_dls_ik.ros.planning_scene_reader import read_planning_scene

pytestmark = pytest.mark.once
TOPIC, DOWN = "dls_servo/planning_scene", twist_message(0, 0, -0.1)


@pytest.fixture
def types(message_type):
    message_type("moveit_msgs/PlanningScene")
    moveit, shapes = (importlib.import_module(f"{package}_msgs.msg") for package in ("moveit", "shape"))
    return SimpleNamespace(**vars(moveit) | vars(shapes))


def pose(x=0.0, y=0.0, z=0.0):
    return Pose(position=Point(x=x, y=y, z=z))


def box(types, name, z, frame="panda_link0"):
    solid = types.SolidPrimitive(type=1, dimensions=[0.1, 0.1, 0.02])
    thing = types.CollisionObject(id=name, pose=pose(0.3, 0.0, z), primitives=[solid], primitive_poses=[pose()])
    thing.header.frame_id = frame
    return thing


def with_octomap(scene, is_binary=False, kind="OcTree"):
    octomap, scene.world.octomap.origin = scene.world.octomap.octomap, pose(z=-2.0)
    octomap.id, octomap.binary, octomap.resolution = kind, is_binary, 0.1
    octomap.data = octree({(0, 0, 0, 0): True, (4, 0, 0, 1): True}, is_binary).view(np.int8).tolist()
    return scene


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.randoms(), st.booleans())
def test_a_scene_is_read_as_rclpy_wrote_it(types, random, flag):
    def text():
        return "é" * random.randint(0, 1) + "x" * random.randint(0, 7)

    def few(make):
        return [make() for _ in range(random.randint(0, 2))]

    def thing():
        made = box(types, text(), 0.5, text())
        made.type.key, made.operation, made.subframe_names, made.subframe_poses = text(), b"\2", [text()], [pose(3.0)]
        made.primitives[0].polygon.points = few(Point32)
        faces, corners = [types.MeshTriangle(vertex_indices=[0, 1, 2])], [Point(x=1.0), Point(y=1.0), Point(z=1.0)]
        made.meshes = few(lambda: types.Mesh(triangles=faces, vertices=corners))
        made.planes, made.plane_poses = [types.Plane(coef=[0.0, 0.0, 1.0, 2.0])], [pose(4.0)]
        return made

    scene = with_octomap(types.PlanningScene(name=text(), robot_model_name=text(), is_diff=flag), flag)
    state, matrix = scene.robot_state, scene.allowed_collision_matrix
    state.is_diff, state.joint_state.name, state.joint_state.effort = not flag, few(text), few(float)
    joints = state.multi_dof_joint_state
    joints.transforms, joints.twist, joints.wrench = few(Transform), few(Twist), few(Wrench)
    held = types.AttachedCollisionObject(link_name=text(), object=thing(), touch_links=few(text))
    held.detach_posture.points = few(lambda: JointTrajectoryPoint(positions=few(float)))
    state.attached_collision_objects, scene.world.collision_objects = [held], few(thing)
    scene.fixed_frame_transforms = few(lambda: TransformStamped(child_frame_id=text()))
    matrix.entry_names, matrix.default_entry_names, matrix.default_entry_values = ["a", "b"], [text()], [flag]
    matrix.entry_values = [types.AllowedCollisionEntry(enabled=row) for row in ([False, True], [flag, False])]
    scene.link_padding = [types.LinkPadding(link_name=text(), padding=0.1)]
    scene.link_scale = few(lambda: types.LinkScale(link_name=text(), scale=2.0))
    scene.object_colors = few(lambda: types.ObjectColor(id=text()))

    data = serialize_message(scene)
    update = outcome(read_planning_scene(data))
    assert (update.is_diff, update.is_state_diff, update.has_joints) == (flag, not flag, bool(state.joint_state.name))
    assert (update.attached[0].link, list(update.attached[0].touch_links)) == (held.link_name, held.touch_links)
    for change, sent in zip(
        [*update.attached, *update.objects], [held.object, *scene.world.collision_objects], strict=True
    ):
        assert change[:4] == (sent.id, 2, sent.header.frame_id, at(0.3, 0.0, 0.5))
        assert change.subframes == ((sent.subframe_names[0], at(3.0)),)
        solid, *meshes, plane = change.pieces
        assert (solid[:2], plane[:3]) == (("box", (0.1, 0.1, 0.02)), ("plane", (0, 0, 1, 2), at(4.0)))
        assert [items_of(build(mesh.recipe)).sum() for mesh in meshes] == [3.0] * len(sent.meshes)
    assert update.frames == [("", each.child_frame_id, at()) for each in scene.fixed_frame_transforms]
    assert update.matrix == ({"a": 0, "b": 1}, ("01", f"{flag:d}0"), {matrix.default_entry_names[0]: flag})
    assert update.paddings == [(scene.link_padding[0].link_name, 0.1)] and len(update.scales) == len(scene.link_scale)
    assert update.octomap.pose == at(z=-2.0) and len(build(update.octomap.pieces[0].recipe).index.items) == 2
    with pytest.raises(DlsError, match="cut short"):
        outcome(read_planning_scene(data[: random.randint(4, len(data) - 200)]))


def test_a_latched_scene_guards_the_arm_is_changed_by_differences_and_outlives_a_respawn(
    ros, types, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    scene, sheet = with_octomap(types.PlanningScene()), types.CollisionObject(id="sheet", pose=pose(z=-1.0))
    faces = [types.MeshTriangle(vertex_indices=[0, 1, 2])]
    sheet.meshes = [types.Mesh(triangles=faces, vertices=[Point(x=x, y=y) for x, y, _ in SQUARE[0].tolist()])]
    scene.world.collision_objects = [box(types, "table", 0.39), sheet]
    ros.node.create_publisher(types.PlanningScene, TOPIC, LATCHED).publish(scene)
    parameters = {"allowed_contacts": ["panda_link1 sheet"]}
    rig, known = Rig(ros, **parameters), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    rig.until(lambda: known and list(known_obstacles(known[-1])) == ["table", "sheet", "<octomap>"])
    rig.await_flags(Status.COLLISION | Status.BLOCKED, DOWN)
    assert rig.reports[-1].nearest_pair[1] == "table" and 0.41 < rig.pose[2, 3] < 0.435
    assert set_parameters(ros, allowed_contacts=["panda_link1 table"]).successful

    grasp = types.PlanningScene(is_diff=True)
    by_name = types.CollisionObject(id="table")
    grasp.robot_state.attached_collision_objects = [
        types.AttachedCollisionObject(link_name="panda_hand", object=by_name)
    ]
    rig.send(grasp, "planning_scene")
    rig.get_moving(DOWN, distance=0.01)
    respawn(rig, **parameters)
    obstacles = known_obstacles(known[-1])
    assert {name: each.link for name, each in obstacles.items()} == {
        "table": "panda_hand",
        "sheet": None,
        "<octomap>": None,
    }
    assert items_of(obstacles["<octomap>"].shape).max(axis=(0, 1)) == pytest.approx((0.6, 0.2, -1.8))

    rig.send(with_octomap(types.PlanningScene(is_diff=True), kind="ColorOcTree"), "planning_scene")
    rig.await_log("'<octomap>': its type is 'ColorOcTree'", DOWN)
