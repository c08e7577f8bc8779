"""The servo's node asks its controller, and guards itself. `test_switching.py` has the variants."""

import itertools
import os
import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")

import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rig import FORWARD, UNTIL_STOPPED, Rig
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from test_ros2_control import panda_cell
from trajectory_msgs.msg import JointTrajectory

from benchmarks.robots import panda
from ros_dls_ik import Status
from ros_dls_ik.ros.handles import LATCHED

JOINTS = panda().joint_names
TOPIC = "/cell/arm/commands"


@pytest.mark.once
def test_the_joints_are_sent_in_the_controllers_order(ros):
    cell = panda_cell(ros, "velocity", simulator={"joints": JOINTS[::-1]}, command_timeout=1)
    start = panda().pose(cell.q())
    cell.push([0, 0.05], lambda: abs(panda().pose(cell.q()) - start).max() > 0.03)
    assert (panda().pose(cell.q()) - start)[[0, 2], 3] == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.once
def test_velocities_are_not_sent_to_a_controller_of_positions(ros):
    """The test's own subscription is there first, as a recorder's may be."""
    servo = ros.start("dls_servo", "-r", f"~/joint_velocities:={TOPIC}", robot="panda", rate=200)
    sent = ros.listen(Float64MultiArray, TOPIC)
    twists = ros.publisher(TwistStamped, "dls_servo/delta_twist_cmds")
    ros.await_log(servo)
    ros.start("dls_sim", "-r", f"dls_servo/joint_positions:={TOPIC}", robot="panda", rate=200, output="position")
    refusal = "ignored a command: controller /dls_sim_controller takes 'position'"
    ros.await_log(servo, refusal, lambda: twists.publish(FORWARD))
    assert "set output:=position" in servo.log and not sent


@pytest.mark.once
def test_a_controller_that_comes_late_to_the_servos_own_topic_is_asked_too(ros):
    servo = ros.start("dls_servo", robot="panda", rate=200)
    ros.await_log(servo)
    ros.start(
        "dls_sim", "-r", "dls_servo/joint_positions:=dls_servo/joint_velocities", robot="panda", output="position"
    )
    ros.await_log(servo, "takes 'position'")


def test_a_controller_that_is_slow_to_answer_at_the_start_interrupts_no_motion(ros):
    """It is asked just before its first joint state, and the answer comes after that."""
    rig = Rig(ros, states=False)
    controller = rclpy.create_node("arm", context=ros.node.context)
    controller.declare_parameters("", [("joints", JOINTS), ("interface_name", "velocity")])
    controller.create_subscription(Float64MultiArray, "dls_servo/joint_velocities", lambda _: None, 1)
    ros.run_for(0.2)
    rig.report = rig.report_all
    ros.run_for(0.2, lambda: rig.send(FORWARD))
    executor = SingleThreadedExecutor(context=ros.node.context)
    executor.add_node(controller)
    ros.run_for(1.0, lambda: (executor.spin_once(0.0), rig.send(FORWARD)))
    executor.shutdown()
    controller.destroy_node()
    since_the_start = itertools.dropwhile(lambda report: Status.IDLE in report.status, rig.reports)
    assert not any(Status.STALE_STATE in report.status for report in since_the_start)
    assert "belongs to the controller /arm" in rig.servo.log and rig.commands[-1].any()


@pytest.mark.once
def test_a_controller_that_is_inactive_from_the_start_is_found_by_asking_its_manager(ros, message_type):
    message_type("controller_manager_msgs/ListControllers")
    ros.await_log(ros.start("dls_sim", robot="panda", rate=200, output="position"))
    assert ros.call(SetBool, "dls_sim/activate_controller", data=False).success
    cell = panda_cell(ros, "position", simulator=None, command_timeout=1)
    cell.push_for([0, 0.1], 0.5)
    assert "/dls_sim_controller is not active" in cell.servo.log
    stood, first = cell.q(), len(cell.states)
    cell.activate(True)
    ros.until(lambda: cell.report.status == Status.IDLE)
    cell.push([0, 0.1], lambda: np.abs(cell.q() - stood).max() > 0.01)
    moved = next(index for index in range(first, len(cell.states)) if np.abs(cell.q(index) - stood).max() > 1e-9)
    assert np.abs(cell.q(moved) - stood).max() < 0.003


@pytest.mark.once
@pytest.mark.live
def test_a_restarted_controller_is_asked_again(ros):
    simulator = ros.start("dls_sim", robot="panda", rate=200)
    cell = panda_cell(ros, "velocity", simulator=None, command_timeout=1)
    cell.push_for([0, 0.05], 0.2)
    simulator.end()
    ros.until(lambda: cell.report.status & Status.STALE_STATE)
    ros.start("dls_sim", robot="panda", rate=200, joints=JOINTS[::-1])
    ros.await_log(cell.servo, "in the controller's order: panda_joint7")
    ros.until(lambda: cell.report.status == Status.IDLE)
    start = panda().pose(cell.q())
    cell.push([0, 0.05], lambda: abs(panda().pose(cell.q()) - start).max() > 0.03)
    assert (panda().pose(cell.q()) - start)[[0, 2], 3] == pytest.approx([0, 0], abs=5e-3)


def test_a_pause_is_answered_once_the_arm_stands(ros):
    cell = panda_cell(ros, "velocity", simulator={"delay": 0.1}, command_timeout=1)
    cell.push_for([0, 0.1], 0.5)
    assert any(cell.states[-1].velocity)
    assert ros.call(SetBool, "dls_servo/pause_servo", data=True).message == "paused"
    answered_at = ros.machine.time_ns()
    ros.until(lambda: cell.time() > 1e-9 * answered_at)
    assert not any(cell.states[-1].velocity)


class GoalServer:
    """What a trajectory controller shows of its action. It remembers goals that are over, as the real one does."""

    def __init__(self, ros, controller):
        action = f"{controller}/follow_joint_trajectory/_action"
        self._publisher = ros.node.create_publisher(GoalStatusArray, f"{action}/status", LATCHED)
        ros.node.create_service(CancelGoal, f"{action}/cancel_goal", self._cancel)
        self.goals = []
        self.begin()
        self.tell(GoalStatus.STATUS_SUCCEEDED)

    def begin(self):
        self.goals.append(GoalStatus())
        self.goals[-1].goal_info.goal_id.uuid = [*range(len(self.goals), len(self.goals) + 16)]
        self.tell(GoalStatus.STATUS_EXECUTING)

    def tell(self, status):
        self.goals[-1].status = status
        self._publisher.publish(GoalStatusArray(status_list=self.goals))

    def _cancel(self, request, response):
        if request.goal_info == self.goals[-1].goal_info:
            self.tell(GoalStatus.STATUS_CANCELED)
        return response


def test_a_goal_that_is_running_is_not_taken_over_and_one_that_was_overwritten_is_cancelled(ros):
    server = GoalServer(ros, "dls_sim_controller")
    server.begin()
    cell = panda_cell(ros, "trajectory")
    sent = ros.listen(JointTrajectory, "dls_servo/joint_trajectory")
    cell.push_for([0, 0.1], 0.6)
    assert "someone else's goal" in cell.servo.log and server.goals[-1].status == GoalStatus.STATUS_EXECUTING
    server.tell(GoalStatus.STATUS_SUCCEEDED)
    assert not sent
    ros.until(lambda: cell.report.status == Status.IDLE)
    cell.push_for([0, 0.1], 0.3)

    assert ros.call(SetBool, "dls_servo/pause_servo", data=True).success and sent
    server.begin()
    sent.clear()
    ros.call(SetBool, "dls_servo/pause_servo", data=False)
    cell.push_for([0, 0.1], 0.5)
    assert server.goals[-1].status == GoalStatus.STATUS_EXECUTING
    server.tell(GoalStatus.STATUS_SUCCEEDED)
    cell.push_for([0, 0.1], 0.3)
    assert not sent  # until the sender lets go

    ros.until(lambda: cell.report.status == Status.IDLE)
    cell.push_for([0, 0.1], 0.3)
    server.begin()
    cell.push([0, 0.1], lambda: server.goals[-1].status == GoalStatus.STATUS_CANCELED)
    assert "came while the servo was sending" in cell.servo.log


@pytest.mark.once
def test_the_goal_of_a_controller_that_died_is_forgotten_when_it_is_back(ros):
    server, simulator = GoalServer(ros, "dls_sim_controller"), {"robot": "panda", "rate": 200, "output": "trajectory"}
    server.begin()
    first = ros.start("dls_sim", **simulator)
    cell = panda_cell(ros, "trajectory", simulator=None)
    ros.await_log(cell.servo, "someone else's goal")
    first.kill()
    ros.node.destroy_publisher(server._publisher)
    ros.start("dls_sim", **simulator)
    ros.until(lambda: cell.report.status == Status.IDLE)


def own_watchdogs(servo):
    """The ids of the servo's children."""
    children = []
    for thread in os.listdir(f"/proc/{servo.pid}/task"):
        with open(f"/proc/{servo.pid}/task/{thread}/children") as file:
            children += map(int, file.read().split())
    return children


def has_ended(process_id):
    try:
        with open(f"/proc/{process_id}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.both
@pytest.mark.live
def test_a_servo_alone_keeps_a_watchdog_of_its_own_which_stops_the_arm_and_ends(ros):
    rig = Rig(ros, "-r", "__ns:=/cell", "-r", "__node:=left", name="cell/left", **UNTIL_STOPPED)
    (first,) = own_watchdogs(rig.servo)
    os.kill(first, signal.SIGKILL)
    rig.await_flags(Status.STALE_STATE)
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    (second,) = own_watchdogs(rig.servo)
    rig.get_moving()
    rig.servo.kill()
    rig.await_stop()
    rig.until(lambda: has_ended(second))
    assert "/cell/left fell silent while moving" in rig.servo.log


@pytest.mark.once
def test_the_simulator_does_not_start_beside_a_robot_with_its_joints(ros):
    states, simulator = ros.node.create_publisher(JointState, "joint_states", 1), ros.start("dls_sim", robot="panda")
    real = JointState(name=JOINTS, position=panda().home.tolist())
    ros.until(lambda: simulator.poll() is not None, lambda: states.publish(real))
    assert simulator.returncode == 2 and "something else reports joint 'panda_joint1'" in simulator.log
