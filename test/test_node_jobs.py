"""Tools, grasping, two hands and bounds, on the nodes."""

import itertools

import coal
import numpy as np
import pinocchio as pin
import pytest
from geometry_msgs.msg import PoseStamped, Transform
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rig import Rig, await_free, twist_message
from sensor_msgs.msg import JointState, Joy, MultiDOFJointState
from std_msgs.msg import Float64MultiArray
from test_gripper import FINGER, MAPPING
from visualization_msgs.msg import MarkerArray

from ros_dls_ik import Box, Robot, Status
from ros_dls_ik.model.files import share_folder
from ros_dls_ik.model.poses import quaternion_of
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.markers import known_obstacles, marker_of
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo


def set_parameters(ros, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return ros.call(SetParametersAtomically, "dls_servo/set_parameters_atomically", parameters=parameters).result


def least_distances(states):
    """Between each two of the demo's things, by Pinocchio alone. The cube goes with the hand while that grips it."""
    urdf = str(share_folder() / "urdf" / "panda.urdf")
    model = pin.buildModelFromUrdf(urdf)
    shapes, data = pin.buildGeomFromUrdf(model, urdf, pin.GeometryType.COLLISION), model.createData()
    placed, cube, in_hand, least = shapes.createData(), pin.SE3(np.eye(3), np.array([0.4, 0, 0.22])), None, {}
    cell = {"table": ((0.5, 0.6, 0.2), (0.55, 0, 0.1)), "wall": ((0.02, 0.6, 0.055), (0.63, 0, 0.2275))}
    cell = [(name, coal.Box(*size), pin.SE3(np.eye(3), np.array(place))) for name, (size, place) in cell.items()]
    for state in states:
        q = np.array([*state.position, state.position[-1]])
        pin.updateGeometryPlacements(model, data, shapes, placed, q)
        hand = pin.updateFramePlacement(model, data, model.getFrameId("panda_hand_tcp"))
        grips = q[-1] < 0.0206 and np.linalg.norm(hand.actInv(cube).translation) < 0.01
        in_hand = (in_hand or hand.actInv(cube)) if grips or (in_hand and q[-1] < 0.0206) else None
        cube = hand * in_hand if in_hand else cube
        links = [
            (model.frames[shape.parentFrame].name, shape.geometry, pose)
            for shape, pose in zip(shapes.geometryObjects, placed.oMg, strict=True)
        ]
        things = [("cube", coal.Box(0.04, 0.04, 0.04), cube), *cell]
        for a, b in (*itertools.product(links, things), *itertools.product(things[:1], cell)):
            poses = [coal.Transform3s(each[2].rotation, each[2].translation) for each in (a, b)]
            distance = coal.distance(a[1], poses[0], b[1], poses[1], coal.DistanceRequest(), coal.DistanceResult())
            least[a[0], b[0]] = min(least.get((a[0], b[0]), np.inf), distance)
    return least, cube.translation


@pytest.mark.once
def test_the_demo_picks_a_cube_carries_it_up_to_a_wall_and_puts_it_down(ros):
    states = ros.listen(JointState, "joint_states", 1)
    stack = Demo("/", ParameterFile(), {"rate": 200.0}, {}, picks=True)
    programs = [each for each in (*stack.core(), *stack.picker()) if each.executable != "dls_watchdog"]
    *_, demo = [ros.start(each.executable, *each.ros_arguments(ros.folder)) for each in programs]
    ros.until(lambda: "put the cube down" in demo.log or demo.poll() is not None, timeout=120)
    assert "stopped with cube/0" in demo.log and "mm from wall" in demo.log, demo.log
    least, cube = least_distances(states[:: len(states) // 300 + 1])
    allowed = {(f"panda_{side}finger", thing) for side in ("left", "right") for thing in ("cube", "table")}
    assert {pair for pair, distance in least.items() if distance < 0.015} <= allowed | {("cube", "table")}
    assert least["cube", "wall"] == pytest.approx(0.02, abs=0.004) and least["panda_hand", "wall"] > 0.022
    assert min(least.values()) > -0.001 and cube == pytest.approx([0.57, 0, 0.22], abs=0.004)


def test_the_tool_the_bounds_and_the_allowed_contacts_change_while_it_runs(ros):
    rig = Rig(ros, allowed_contacts=["panda_hand later/0"])
    poses, start = ros.listen(PoseStamped, "dls_servo/tip_pose", 1), rig.pose[2, 3]
    known = ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    assert set_parameters(ros, tool_offset=[0.0, 0.0, 0.1, 0.0, 0.0, 0.0]).successful
    rig.until(lambda: poses and abs(poses[-1].pose.position.z - (start - 0.1)) < 1e-6)
    assert set_parameters(ros, workspace=[-1.0, -1.0, start - 0.13, 1.0, 1.0, 1.0]).successful
    for refused, cause in (
        ({"workspace": [0.0] * 6}, "workspace is empty"),
        ({"locked_joints": ["elbow"]}, "Valid: panda_joint1"),
        ({"allowed_contacts": ["panda_hand rod/0"]}, "unknown link or obstacle 'rod/0'"),
    ):
        assert cause in set_parameters(ros, **refused).reason
    rig.await_flags(Status.WORKSPACE_LIMIT | Status.BLOCKED, twist_message(0, 0, -0.05))
    assert start - 0.031 < rig.pose[2, 3]

    rod = marker_of("rod", Box((0.02, 0.02, 0.2), (0, 0, 0.1), link="panda_hand_tcp"), "")
    shelf = marker_of("shelf", Box((0.1, 0.1, 0.02), (0.307, 0.12, start - 0.2)), "panda_link0")
    rig.until(lambda: len(known[-1].markers) == 3, MarkerArray(markers=[rod, shelf]), "obstacles")
    assert known_obstacles(known[-1])["rod/0"].link == "panda_hand_tcp"
    rig.await_flags(Status.COLLISION | Status.BLOCKED, twist_message(0, 0.05))
    assert rig.reports[-1].nearest_pair == ("rod/0", "shelf/0") and rig.pose[1, 3] < 0.05
    assert set_parameters(ros, allowed_contacts=["shelf/0 rod/0"]).successful
    rig.until(lambda: rig.pose[1, 3] > 0.07, twist_message(0, 0.1))


def test_one_hand_is_held_in_the_other(ros):
    rig = Rig(ros, robot="dual_arm")

    def grip():
        return np.linalg.inv(rig.pose) @ rig.robot.pose(rig.plant.q, "right_tool")

    held, message = grip(), MultiDOFJointState(joint_names=["right_tool"], transforms=[Transform()])
    message.header.frame_id, place, turn = (
        "left_tool",
        message.transforms[0].translation,
        message.transforms[0].rotation,
    )
    (place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w) = held[:3, 3].tolist(), quaternion_of(held)
    rig.await_flags(Status(0), message, "relative_targets", without=Status.IDLE)
    start = rig.pose
    rig.until(
        lambda: (rig.pose - start)[2, 3] > 0.05 or rig.send(message, "relative_targets"), twist_message(0, 0, 0.05)
    )
    assert np.abs(grip() - held).max() < 0.003


@pytest.mark.once
@pytest.mark.parametrize("route", ["position", "own controller"])
def test_the_pad_opens_and_closes_the_gripper(ros, route):
    is_own, joints = route == "own controller", [FINGER, *Robot.load("panda").joint_names]
    shared = {"robot": "panda", "rate": 100.0} | ({} if is_own else {"output": route, "joints": joints})
    file = ros.folder / "mine.yaml"
    file.write_text(MAPPING.replace("closed: 0.0", "closed: 0.0, topic: fingers/commands") if is_own else MAPPING)
    ros.start("dls_sim", **shared)
    ros.start("dls_servo", **shared)
    ros.start("dls_teleop", mapping=str(file))
    states, sent = ros.listen(JointState, "joint_states", 1), ros.listen(Float64MultiArray, "fingers/commands")
    joy = ros.publisher(Joy, "joy")
    await_free(ros)

    def finger():
        return (sent[-1].data[0] if sent else 0.0) if is_own else states[-1].position[-1]

    def hold(until, *pressed):
        message = Joy(axes=[0.0] * 8, buttons=[int(button in pressed) for button in range(11)])
        ros.until(lambda: states and until(), lambda: joy.publish(message))

    hold(lambda: finger() > 0.0398, 4, 0)
    hold(lambda: finger() < 0.0002, 4, 1)
    assert all(0.0 <= message.data[0] <= 0.04 for message in sent) and bool(sent) == is_own
    assert np.ptp([state.position[:7] for state in states], axis=0).max() < 1e-9
