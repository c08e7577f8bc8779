"""The launch files, under the real `ros2 launch`. They need a sourced workspace that holds this package."""

import os
import re
import signal
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float64MultiArray, String

from ros_dls_ik.ros.configuration import Configuration
from ros_dls_ik.ros.handles import LATCHED

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.live
FILES = ("servo", "demo", "teleop")
CELL = """<launch>
  <arg name="output" default="log"/>
  <arg name="robot" default="the cell's own"/>
  <arg name="params_file" default="not_for_the_servo.yaml"/>
  <set_parameter name="cell_name" value="hall"/>
  <set_parameter name="gain" value="7.0"/>
  <set_parameter name="rate" value="30.0"/>
  <push_ros_namespace namespace="cell"/>
  <set_remap from="/commands" to="/left_arm/commands"/>
  <include file="$(find-pkg-share ros_dls_ik)/launch/servo.launch.py">
    <arg name="namespace" value="left"/>
    <arg name="robot" value="2r"/>
    <arg name="rate" value="200"/>
    <arg name="respawn" value="true"/>
    <arg name="command_topic" value="/commands"/>
  </include>
  <include file="$(find-pkg-share ros_dls_ik)/launch/servo.launch.py">
    <arg name="namespace" value="right"/>
    <arg name="robot" value="panda"/>
  </include>
  <include file="$(find-pkg-share ros_dls_ik)/launch/teleop.launch.py">
    <arg name="driver" value="none"/>
  </include>
  <arg name="tip" default="gripper"/>
  <log message="the parent has $(var output), $(var params_file) and $(var tip)"/>
</launch>"""


@pytest.fixture
def launch(ros):
    started = []

    def start(name, *arguments):
        file = ("ros_dls_ik", f"{name}.launch.py") if name in FILES else (name,)
        command = ("ros2", "launch", "--noninteractive", *file, *arguments)
        started.append(ros.run(*command, cwd=ros.folder, start_new_session=True))
        return started[-1]

    yield start
    for child in started:
        child.send_signal(signal.SIGINT)  # on SIGTERM, launch abandons its nodes
        child.wait(30)


def await_ready(ros, child, nodes):
    ros.until(lambda: child.log.count("]: ready") >= nodes or child.poll() is not None, timeout=180)
    assert child.poll() is None, child.log


def pid_of(child, executable):
    return int(re.search(rf"\[{executable}-\d+\]: process started with pid \[(\d+)\]", child.log)[1])


def mover(ros, servo):
    publisher, twist = ros.publisher(Twist, f"{servo}/cmd_vel"), Twist()
    twist.linear.x = -0.03
    return lambda: publisher.publish(twist)


@pytest.mark.parametrize("name", FILES)
def test_every_argument_is_described_and_documented(name):
    from launch.launch_description_sources import get_launch_description_from_python_launch_file as load

    arguments = load(str(ROOT / "launch" / f"{name}.launch.py")).get_launch_arguments()
    manual = (ROOT / "docs" / "launch.md").read_text()
    assert len(arguments) > 4
    for argument in arguments:
        assert "no description" not in argument.description and f"`{argument.name}`" in manual, argument.name


def test_the_watchdog_stops_the_remapped_topic_of_a_killed_servo(ros, launch):
    (ros.folder / "my arm.urdf").write_text((ROOT / "urdf" / "2r.urdf").read_text())
    (ros.folder / "arm.yaml").write_text(
        "/**: {ros__parameters: {gain: 7}}\n"
        "/cell/dls_servo: {ros__parameters: {tip: wrong, joints: [joint2, joint1], rate: 500, axes: [x, y]}}"
    )
    ros.start(
        "dls_sim",
        "-r",
        "dls_servo/joint_velocities:=/arm/commands",
        robot="2r",
        joints=["joint2", "joint1"],
    )
    topics = ("command_topic:=/arm/commands", "state_topic:=/joint_states", "wrench_topic:=/ft", "namespace:=cell")
    child = launch("servo", "robot:=my arm.urdf", "tip:=tip", "home:=[-0.7, 1]", "params_file:=arm.yaml", *topics)
    await_ready(ros, child, 2)
    gain, rate, tip = ros.call(GetParameters, "/cell/dls_servo/get_parameters", names=["gain", "rate", "tip"]).values
    assert (gain.double_value, rate.double_value, tip.string_array_value) == (7.0, 500.0, ["tip"])
    ros.until(lambda: ros.node.count_subscribers("/ft"))

    commands = ros.listen(Float64MultiArray, "/arm/commands", 1)
    ros.until(lambda: len(commands) > 100 and any(commands[-1].data), each=mover(ros, "/cell/dls_servo"))
    os.kill(pid_of(child, "dls_servo"), signal.SIGKILL)
    ros.until(lambda: "fell silent" in child.log and "process has died" in child.log and not any(commands[-1].data))
    assert child.poll() is None and Path(f"/proc/{pid_of(child, 'dls_watchdog')}").exists()


def test_commanding_one_arm_leaves_the_other_exactly_still(ros, launch):
    await_ready(ros, launch("demo", "robot:=dual_arm"), 5)
    assert ros.until(lambda: ros.node.count_publishers("/robot_description")) == 1
    states, move = ros.listen(JointState, "/joint_states", 1), mover(ros, "/left/dls_servo")
    first = ros.until(lambda: states)[0]

    def travel(state, side):
        joints = zip(state.name, state.position, first.position, strict=True)
        return max(abs(now - then) for name, now, then in joints if name.startswith(side))

    ros.until(lambda: travel(states[-1], "left") > 0.1, each=move)
    assert max(travel(state, "right") for state in states) == 0.0
    ros.until(lambda: travel(states[-1], "right") > 0.02, each=mover(ros, "/right/dls_servo"))


def test_the_demo_drives_itself_in_a_namespace(ros, launch):
    await_ready(ros, launch("demo", "robot:=2r", "namespace:=sim", "output:=position", "planner:=true"), 4)
    states = ros.listen(JointState, "/sim/joint_states", 1)
    ros.until(lambda: states and abs(states[-1].position[1] - states[0].position[1]) > 0.1)


def test_a_cell_includes_two_servos_and_a_pad(ros, launch):
    (ros.folder / "cell.launch.xml").write_text(CELL)
    child = launch("cell.launch.xml", "output:=screen")
    ros.until(lambda: child.log.count("ready: guarding") == 2 or child.poll() is not None, timeout=180)
    assert "the parent has screen, not_for_the_servo.yaml and gripper" in child.log
    for side, topic, rate in (
        ("left", "/left_arm/commands", 200),
        ("right", "/cell/right/dls_servo/joint_velocities", 30),
    ):
        told = ros.listen(String, f"/cell/{side}/dls_servo/configuration", LATCHED)
        assert Configuration.from_json(ros.until(told.copy)[0].data).command_topic == topic
        assert f"ready: guarding {topic}" in child.log
        values = ros.call(GetParameters, f"/cell/{side}/dls_servo/get_parameters", names=["gain", "rate"]).values
        assert [value.double_value for value in values] == [7, rate]
    ros.until(lambda: ("dls_teleop", "/cell") in ros.node.get_node_names_and_namespaces())

    os.kill(pid_of(child, "dls_servo"), signal.SIGKILL)
    ros.until(lambda: len(re.findall(r"\[dls_servo-1\]: process started", child.log)) == 2)
    assert child.poll() is None


def test_teleop_turns_joy_into_twists(ros, launch):
    await_ready(ros, launch("teleop", "driver:=none", "mapping:=xbox", "joy_topic:=/pad", "servo:=arm"), 1)
    twists, pad = ros.listen(TwistStamped, "/arm/delta_twist_cmds"), ros.publisher(Joy, "/pad")
    rest = Joy(axes=[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0], buttons=[0] * 11)
    pushed = Joy(axes=[0.0, 1.0, *rest.axes[2:]], buttons=[0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0])
    script = iter(range(10**6))
    ros.until(
        lambda: any(twist.twist.linear.x > 0 for twist in twists),
        each=lambda: pad.publish(pushed if next(script) % 20 > 5 else rest),
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("servo", "robot:=panda", "tip:=hand"), "unknown tip link"), (("demo", "rate:=fast"), "rate:='fast'")],
)
def test_bad_input_ends_the_launch(ros, launch, arguments, cause):
    child = launch(*arguments)
    ros.until(lambda: child.poll() is not None, timeout=60)
    assert child.returncode != 0 and cause in child.log
