"""Goals, previews, the trajectory action and `ServoClient` on the nodes."""

import threading

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from numpy.testing import assert_allclose
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.time import Time
from rig import Rig, await_free, pose_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectoryPoint

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Robot, Status
from ros_dls_ik.client import ServoClient

WALL = {"wall": {"type": "box", "size": [0.25, 0.02, 0.3], "position": [0.42, 0.22, 0.35]}}
ASIDE = (0.1, 0.45, -0.1)


def client_of(ros):
    """On the fake clock, which runs while it waits."""
    client = ServoClient(ros.node)
    client._machine.monotonic, client._machine.sleep = ros.machine.monotonic, ros.run_for
    return client


def after(ros, seconds, act):
    due = ros.machine.now + seconds
    timer = ros.every(0.01, lambda: ros.machine.now >= due and (timer.cancel(), act()))


def test_a_preview_shows_the_route_that_a_goal_then_takes(ros):
    rig = Rig(ros, obstacles=WALL)
    routes, targets = ros.listen(PoseArray, "dls_servo/route"), ros.listen(PoseStamped, "dls_servo/target_pose", 1)
    target = moved(rig.pose, ASIDE)

    def ask(topic, pose):
        message, seen = pose_message(pose), len(routes)
        message.header.stamp = Time(nanoseconds=ros.machine.time_ns()).to_msg()
        rig.send(message, topic)
        rig.until(lambda: len(routes) > seen)
        rig.idle_for(2)
        assert routes[-1].header.stamp == message.header.stamp and routes[-1].header.frame_id == "panda_link0"
        return np.array([[each.position.x, each.position.y, each.position.z] for each in routes[-1].poses])

    assert len(ask("preview_pose", moved(target, (3, 0, 0)))) == 0 and rig.reports[-1].route.startswith("failed: ")
    shown = ask("preview_pose", target)
    assert rig.reports[-1].route == "found" and not np.any(rig.commands) and not targets
    assert_allclose(shown[[0, -1]], [rig.pose[:3, 3], target[:3, 3]], atol=1e-3)
    assert_allclose(ask("goal_pose", target), shown, atol=1e-3)
    assert rig.reports[-1].route == "following"
    rig.await_flags(Status.REACHED | Status.IDLE)
    assert_allclose(rig.pose, target, atol=2e-3)
    assert targets[-1].pose.position.y == pytest.approx(target[1, 3], abs=1e-3)
    rig.assert_braked_within_limits()


@pytest.mark.both
def test_the_client_says_whether_its_own_move_arrived(ros):
    rig, client = Rig(ros), client_of(ros)
    start, near = rig.pose, moved(rig.pose, (0, 0.05, 0))
    assert client.move_to(near) and np.allclose(rig.pose, near, atol=2e-3)
    assert not client.move_to(moved(start, (3, 0, 0))) and "reach" in client.feedback().route
    assert client.move_to(near) and not client.move_to(start, "moon") and "moon" in client.feedback().route
    assert client.home() and np.allclose(rig.plant.q, rig.robot.home, atol=1e-3)

    ros.call(SetBool, "dls_servo/pause_servo", data=True)
    assert Status.REACHED in client.feedback().status_now
    assert not client.move_to(near) and not client.home()
    ros.call(SetBool, "dls_servo/pause_servo", data=False)

    rig.send(pose_message(start), "pose_target_cmds")
    after(ros, 0.2, lambda: rig.send(pose_message(start), "pose_target_cmds"))
    assert not client.move_to(moved(start, ASIDE))
    assert not client.move_to(moved(start, ASIDE), timeout=0.2) and Status.IDLE in client.feedback().status_now
    with pytest.raises(DlsError, match="4x4"):
        client.move_to([0.3, 0.0, 0.5])


def test_the_client_waits_for_a_servo_that_is_still_starting(ros):
    rig, client = Rig(ros, states=False), client_of(ros)
    with pytest.raises(DlsError, match="get ready"):
        client.home()
    after(ros, 3.0, lambda: setattr(rig, "report", rig.report_all))
    assert client.move_to(moved(rig.pose, (0, 0.05, 0)))


def test_the_client_stops_the_arm_when_asked_or_interrupted_and_misses_a_dead_servo(ros):
    rig, client = Rig(ros, command_timeout=60.0), client_of(ros)
    start = rig.pose
    client.twist([0, 0, 0.05, 0, 0, 0], "panda_hand")
    rig.until(lambda: rig.pose[2, 3] < start[2, 3] - 0.005)
    client.stop()
    assert Status.IDLE in client.feedback().status_now

    def interrupt():
        raise KeyboardInterrupt

    after(ros, 0.3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.move_to(moved(start, ASIDE))
    rig.idle_for(5)
    assert rig.reports[-1].route.startswith("ended: ")
    rig.servo.kill()
    client._machine.sleep = lambda _: ros.stall(1.0)
    with pytest.raises(DlsError, match="is it running"):
        client.feedback()


class Turner:
    """Turns the first joint through the action, with rclpy's own client."""

    def __init__(self, ros, kind):
        self.ros, self.kind, self.feedback = ros, kind, []
        self.client = ActionClient(ros.node, kind, "dls_servo/follow_joint_trajectory")
        ros.until(self.client.server_is_ready)

    def wait(self, future, each=None):
        self.ros.until(future.done, each)
        return future.result()

    def send(self, angle, seconds, joint="panda_joint1"):
        goal, self.feedback = self.kind.Goal(), []
        goal.trajectory.joint_names = [joint]
        goal.trajectory.points = [
            JointTrajectoryPoint(positions=[angle], time_from_start=Duration(seconds=seconds).to_msg())
        ]
        return self.wait(self.client.send_goal_async(goal, self.feedback.append))

    def get_going(self):
        handle = self.send(-2.0, 30.0)
        self.ros.until(lambda: self.feedback)
        return handle

    def end(self, handle, each=None):
        response = self.wait(handle.get_result_async(), each)
        return response.status, response.result.error_code, response.result.error_string


@pytest.mark.live
@pytest.mark.once
def test_the_action_and_the_client_on_a_running_servo(message_type, ros):
    kind, robot = message_type("control_msgs/FollowJointTrajectory"), Robot.load("panda")
    codes, aborted = kind.Result, GoalStatus.STATUS_ABORTED
    ros.start("dls_sim", robot="panda")
    wall = {"wall": WALL["wall"] | {"position": [0.35, 0.22, 0.4]}}
    ros.start("dls_servo", robot="panda", rate=200, target_timeout=0.1, obstacles=wall, diagnostics_rate=25.0)
    await_free(ros)
    turner, states = Turner(ros, kind), ros.listen(JointState, "joint_states", 1)

    assert turner.end(turner.send(-0.1, 0.5)) == (GoalStatus.STATUS_SUCCEEDED, codes.SUCCESSFUL, "reached")
    ros.until(lambda: states and abs(states[-1].position[0] + 0.1) < 1e-3)
    assert turner.end(turner.send(0.0, 1.0, "elbow"))[:2] == (aborted, codes.INVALID_JOINTS)

    handle = turner.get_going()
    feedback = turner.feedback[-1].feedback
    assert feedback.joint_names == ["panda_joint1"]
    assert feedback.actual.positions[0] == pytest.approx(feedback.desired.positions[0], abs=0.1)
    assert turner.wait(handle.cancel_goal_async()).goals_canceling
    assert turner.end(handle)[0] == GoalStatus.STATUS_CANCELED

    first, second = turner.get_going(), turner.get_going()
    assert turner.end(first) == (aborted, codes.INVALID_GOAL, "another command replaced it")
    holds = ros.publisher(Bool, "dls_servo/operator_holds")
    status, _, text = turner.end(second, lambda: holds.publish(Bool(data=True)))
    assert status == aborted and "dead-man" in text
    ros.until(lambda: holds.publish(Bool(data=False)) or turner.end(turner.send(0.0, 0.2))[1] == codes.SUCCESSFUL)

    status, code, text = turner.end(turner.send(1.0, 1.0))
    assert (status, code) == (aborted, codes.PATH_TOLERANCE_VIOLATED) and "'wall'" in text

    # The manual's example has a node that nobody spins. This one is spun meanwhile.
    client, arrived = ServoClient(ros.node), []
    near = moved(robot.pose(robot.home), (0, 0, 0.02))
    script = threading.Thread(target=lambda: arrived.extend([client.move_to(near), client.home()]), daemon=True)
    script.start()
    ros.until(lambda: not script.is_alive())
    assert arrived == [True, True]
