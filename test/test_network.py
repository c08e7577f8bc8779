"""Real processes on hosts made of network namespaces, with the middleware as users get it."""

import ctypes
import time

import pytest

pytest.importorskip("rclpy")

import rclpy
from forking import PATIENT
from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState

from benchmarks.hosts import on_new_host, why_no_hosts
from benchmarks.network import REPAIRED, one_host, own_graph, two_hosts
from ros_dls_ik import Robot
from ros_dls_ik.control.supervision.dead_man import DeadMan
from ros_dls_ik.nodes.servo.command_input import CommandInput
from ros_dls_ik.ros import handles
from ros_dls_ik.ros.joint_output import TOPICS
from ros_dls_ik.ros.joint_states import JointStates

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("hosts")]


@pytest.fixture(scope="module")
def hosts(warm_cache):
    if reason := why_no_hosts():
        pytest.skip(reason)


@pytest.mark.live
def test_an_arm_that_a_cut_has_stopped_stays_there_until_a_new_command_starts_it_from_rest():
    """It is watched for as long as the middleware may take to deliver what went into the cut."""
    cut = ("both ways", PATIENT["stall_timeout"] + 1.0, REPAIRED)
    trial = on_new_host(two_hosts, outputs=list(TOPICS), rate=100, losses=[], cuts=[cut], **PATIENT)
    travel = {output: figures["travel after the cut, mrad"] for output, figures in trial["cuts"][0].items()}
    assert travel == dict.fromkeys(TOPICS, 0.0) and trial["leaps after cuts"] == 0, trial
    assert all("cut off from the watchdog" in log for log in trial["logs"]), trial


@pytest.mark.live
@pytest.mark.parametrize("discovery", ["SUBNET", "LOCALHOST"])
def test_our_nodes_keep_off_shared_memory_and_stop_a_controller_that_uses_it(discovery):
    figures = on_new_host(one_host, {"ROS_AUTOMATIC_DISCOVERY_RANGE": discovery}, rate=100, freezes=1)
    assert figures["the controller shares memory"] and not figures["our nodes share memory"]


class Obeyed(list):
    dead_man = DeadMan(lambda: None)

    def twist(self, *_):
        self.append("twist")

    def joints(self, *_):
        self.append("joints")


def arrivals(by_sending):
    """Two commands and a joint state wait, and are then taken. Within a process they arrive as they are sent."""
    if by_sending:
        handles.stamps_arrivals = lambda: False
    with own_graph() as graph:
        obeyed, node = Obeyed(), graph.node
        commands = CommandInput(node, Robot.load("2r"), obeyed, None, time.monotonic)
        states = JointStates(node, "joint_states", ["joint1"], 1)
        message = JointState(name=["joint1"], position=[1.0])
        sends = [("~/joint_cmds", message), ("~/cmd_vel", Twist()), ("joint_states", message)]
        publishers = [graph.publisher(type(each), topic) for topic, each in sends]
        before = time.time_ns()
        for publisher, (_, each) in zip(publishers, sends, strict=True):
            publisher.publish(each)
        graph.until(lambda: states.inbox.wait(0.0))
        waiting = time.time_ns()
        states.take(0.0)
        for command in commands.take():
            command()
        return rclpy.get_rmw_implementation_identifier(), obeyed, before <= states.arrival <= waiting


@pytest.mark.parametrize(
    ("middleware", "by_sending"),
    [("rmw_fastrtps_cpp", True), ("rmw_cyclonedds_cpp", False)],
    ids=["Fast DDS by the time of sending", "Cyclone"],
)
def test_order_and_latency_do_not_depend_on_when_messages_are_taken(middleware, by_sending):
    try:
        ctypes.CDLL(f"lib{middleware}.so")
    except OSError:
        pytest.skip(f"{middleware} is not installed")
    seen = on_new_host(arrivals, {"RMW_IMPLEMENTATION": middleware}, by_sending=by_sending)
    assert seen == [middleware, ["joints", "twist"], True]
