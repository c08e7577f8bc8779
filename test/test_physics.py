"""An MJCF's physics: the actuators follow, and the tool's wrench is what statics gives."""

import importlib.util

import numpy as np
import pytest
from test_mjcf import write_scene

from benchmarks.robots import corpus_file
from ros_dls_ik import DlsError, Robot

pytestmark = pytest.mark.once
mujoco = pytest.importorskip("mujoco")

from ros_dls_ik.apps.physics import Physics  # noqa: E402

POSITION = '<position joint="{}" kp="2000" kv="200"/>'
TABLE = '<geom type="plane" size="1 1 1"/>'


def gantry(actuator=POSITION, world=TABLE, more="", option='integrator="implicitfast"'):
    """At zero its ball is 10 mm over the table. The tip is 0.1 m beside the ball, and its z axis points down."""
    return f"""<mujoco><option {option}/><worldbody>
        <body name="bridge" pos="0 0 0.03" gravcomp="1"><joint name="x" type="slide" axis="1 0 0" range="-1 1"/>
          <geom size="0.05" pos="0 0 0.3"/>
          <body name="ram" gravcomp="1"><joint name="z" type="slide" range="-0.1 0.5"/><geom size="0.05" pos="0 0 0.1"/>
            <body name="tool" gravcomp="1"><geom size="0.02" condim="1" priority="1"/></body>
            <site name="tip" pos="0.1 0 0" euler="180 0 0"/>
        </body></body>{world}</worldbody>
        <actuator>{actuator.format("x")}{actuator.format("z")}</actuator>{more}</mujoco>"""


def move(text, start, goal, by_position=True, period=0.005, tip=None):
    """Along a ramp of 1 s, and then 1 s at rest."""
    robot, start, goal = Robot.load(text, tip), np.array(start), np.array(goal)
    physics, steps = Physics(robot, start, robot.joint_names, by_position), round(1.0 / period)
    for step in range(1, 2 * steps + 1):
        physics.advance(period, start + (goal - start) * min(step / steps, 1.0), (goal - start) * (step <= steps))
    return physics


@pytest.mark.parametrize("by_position", [True, False])
@pytest.mark.parametrize(
    "actuator",
    [
        POSITION,
        '<position joint="{}" kp="500" kv="50" gear="-2" timeconst="0.02"/>',
        '<general joint="{}" biastype="affine" gainprm="7" biasprm="30 -2000 -200"/>',
        '<velocity joint="{}" kv="300" gear="3"/>',
        '<intvelocity joint="{}" kp="2000" kv="200" actrange="-1 1"/>',
    ],
)
def test_each_kind_of_actuator_follows_each_kind_of_command(actuator, by_position):
    assert move(gantry(actuator), [0.2, 0.1], [-0.1, 0.3], by_position).q == pytest.approx([-0.1, 0.3], abs=1e-3)


@pytest.mark.parametrize("table", [TABLE, '<body pos="0 0 -0.1"><geom type="box" size="1 1 0.1"/></body>'])
def test_the_wrench_is_the_tables_push_at_the_tip_and_in_its_axes(table):
    """MuJoCo lists a plane before the ball, and a box after it."""
    assert not move(gantry(world=table), [0.0, 0.1], [0.0, 0.0]).wrenches()[0].any()
    physics = move(gantry(world=table), [0.0, 0.0], [0.0, -0.03])
    push = 2000.0 * (physics.q[1] + 0.03)
    assert 30.0 < push < 40.0 and physics.wrenches()[0] == pytest.approx([0, 0, -push, 0, -0.1 * push, 0], abs=0.01)


@pytest.mark.parametrize("kinds", [("force", "torque"), ("force",)])
def test_a_wrist_sensor_reads_the_push_and_the_tools_weight_at_its_site(kinds):
    """Without both parts, the contact wrench stands in."""
    sensors = "".join(f'<{kind} site="wrist"/>' for kind in kinds)
    site = 'mass="0.5"/><site name="wrist" pos="0 0.05 0"/>'
    text = gantry(more=f"<sensor>{sensors}</sensor>").replace('priority="1"/>', f'priority="1" {site}')
    physics = move(text, [0.0, 0.0], [0.0, -0.03], tip="tip")
    push = 2000.0 * (physics.q[1] + 0.03)
    frame, wrench = "tip", push * np.array([0, 0, -1, 0, -0.1, 0])
    if "torque" in kinds:
        frame, wrench = "wrist", (push - 0.5 * 9.81) * np.array([0, 0, 1, -0.05, 0, 0])
    assert physics.wrench_frames == [frame] and physics.wrenches()[0] == pytest.approx(wrench, abs=0.02)


def test_a_contact_of_the_arm_is_not_the_tools():
    physics = move(gantry(world='<geom size="0.05" pos="0.2 0 0.33"/>'), [0.0, 0.0], [0.13, 0.0])
    assert physics.q[0] < 0.11 and not physics.wrenches()[0].any()


def test_a_loose_object_starts_at_the_keyframe_and_weighs_on_the_tool():
    cube = '<body><freejoint/><geom size="0.02" mass="0.5"/></body>'
    key = '<keyframe><key name="home" qpos="0 0 0.3 0 0.081 1 0 0 0"/></keyframe>'
    text = gantry(world=cube, more=key).replace("<site", '<geom type="box" size="0.1 0.1 0.01" pos="0.3 0 0.02"/><site')
    assert move(text, [0.0, 0.0], [0.0, 0.0]).wrenches()[0] == pytest.approx(
        0.5 * 9.81 * np.array([0, 0, 1, 0, -0.2, 0]), abs=0.05
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (gantry('<motor joint="{}"/>'), "joint 'x' has no position or velocity actuator.*set physics to false"),
        (gantry(more='<sensor><touch site="nowhere"/></sensor>'), "MuJoCo refuses the model.*nowhere"),
        (gantry('<position joint="{}" kp="1e9"/>', option='integrator="Euler"'), "became unstable"),
    ],
    ids=["motor", "sensor", "unstable"],
)
def test_what_cannot_be_simulated_is_refused_by_name(text, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DlsError, match=cause):
        move(text, [0.0, 0.1], [0.0, 0.2])
    assert not list(tmp_path.iterdir())


def test_a_file_that_mujoco_itself_could_not_decode_runs_with_its_meshes(tmp_path):
    more = '<compiler strippath="true" meshdir="meshes"/><asset><mesh file="elsewhere/wedge.obj"/></asset>'
    text = gantry(world='<geom type="mesh" mesh="wedge" pos="2 0 0"/>', more=more)
    write_scene(tmp_path).with_name("gantry.xml").write_text(text, encoding="utf-16")
    assert move(tmp_path / "gantry.xml", [0.0, 0.1], [0.1, 0.1]).q == pytest.approx([0.1, 0.1], abs=1e-3)


def test_the_nodes_press_a_pandas_tool_on_a_table_and_report_the_wrench(ros, tmp_path):
    from geometry_msgs.msg import WrenchStamped
    from test_ros2_control import Cell

    home = [0, 0.1, 0, -2.2, 0, 2.3, 0.785]
    robot = Robot.load(corpus_file("mujoco/panda.xml"), home=home)
    height = robot.pose(home)[2, 3] - 0.03
    (tmp_path / "scene.xml").write_text(
        f'<mujoco><include file="{corpus_file("mujoco/panda.xml")}"/>'
        f'<worldbody><geom type="plane" size="1 1 1" pos="0 0 {height}"/></worldbody></mujoco>'
    )
    shared = {"home": home, "output": "position", "rate": 200}
    cell = Cell(ros, robot, shared, {"robot": str(tmp_path / "scene.xml")})  # the servo is sent the description
    wrenches = ros.listen(WrenchStamped, "dls_sim/wrench", 1)
    assert ros.until(lambda: wrenches)[-1].wrench.force.z == 0.0
    cell.push([0, 0, -0.05], lambda: wrenches[-1].wrench.force.z < -5.0)
    assert wrenches[-1].header.frame_id == "tip" and robot.pose(cell.q())[2, 3] == pytest.approx(height, abs=2e-3)


@pytest.mark.parametrize("is_installed", [True, False])
def test_without_physics_the_joints_are_ideal(ros, tmp_path, monkeypatch, is_installed):
    from sensor_msgs.msg import JointState

    (tmp_path / "gantry.xml").write_text(gantry('<motor joint="{}"/>'))
    if not is_installed:
        find = importlib.util.find_spec
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "mujoco" else find(name))
    sim = ros.start("dls_sim", robot=str(tmp_path / "gantry.xml"), physics=not is_installed, start=[0.1, 0.2])
    states = ros.listen(JointState, "joint_states")
    assert list(ros.until(lambda: states)[-1].position) == [0.1, 0.2]
    assert ("ros_dls_ik[mujoco]" in sim.log) != is_installed


@pytest.mark.live
def test_the_demo_runs_it(ros):
    from geometry_msgs.msg import WrenchStamped
    from test_demo import await_motion, start

    (ros.folder / "gantry.xml").write_text(gantry())
    start(ros, "--robot", "gantry.xml", "--headless")
    wrenches = ros.listen(WrenchStamped, "dls_sim/wrench", 1)
    await_motion(ros, ["x"], by=0.01)
    assert ros.until(lambda: wrenches)[0].header.frame_id == "tip"
