"""An MJCF is read as MuJoCo reads it, or refused by name."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from test_descriptions import damaged_text, servos_if_accepted

from benchmarks.robots import corpus_file
from ros_dls_ik import DlsError, Robot, Servo, Status
from ros_dls_ik.cli.main import main
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.shapes import read_shapes
from ros_dls_ik.model.solids import outline, solid_of

WEDGE = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
# Each of MJCF's ways to place a body, a joint and a shape.
ROBOT = """<mujoco model="bras à tout faire">
<compiler eulerseq="zXy" meshdir="meshes"/>
<default>
  <default class="arm"><joint axis="0 2 0" range="-100 80"/><geom type="capsule" size="0.02 0.05"/>
    <default class="turned"><geom euler="10 20 30"/><site pos="0 0.01 0" zaxis="1 1 0"/></default>
  </default>
  <joint armature="0.01"/><mesh scale="0.02 0.02 0.02"/>
</default>
<asset><mesh file="wedge.obj" refpos="1 0 0" refquat="2 1 0 0"/>
  <mesh name="tall" file="wedge.obj" scale=".01 -.02 .03"/></asset>
<worldbody>
<body name="socle" pos="0.1 0.2 0.3" quat="1 0 1 0" childclass="arm"><geom type="box" size="0.05 0.04 0.03"/>
  <frame pos="0 0 0.1" euler="5 90 15">
    <body name="upper" pos="0 0.1 0.1" axisangle="0 0 2 40">
      <body name="fore" pos="0.3 0 0" xyaxes="1 1 0 0 1 1">
        <joint name="reach" type="slide" axis="1 0 1" range="0.1 0.4" ref="0.2"/>
        <frame zaxis="0 1 1" pos="0 0.02 0"><joint name="roll" pos="0 0 0.03" limited="false"/></frame>
        <geom class="turned" quat="0 1 0 0" size="0.03"/><geom type="mesh" mesh="wedge" pos="0.1 0 0"/>
        <body name="hand" pos="0.3 0 0" zaxis="4e-8 0 -1"><joint name="wrist" ref="10"/>
          <geom type="cylinder" fromto="0 0 0 0.02 0.03 0.1"/><geom type="box" size="0.01" fromto="0 0 0 0.1 0.02 0"/>
          <geom type="mesh" mesh="tall"/><geom type="sphere" size="0.3" contype="0" conaffinity="0"/>
          <site name="tcp" class="turned" euler="30 -90 10"/><site name="rod" type="capsule" fromto="0 0 0 .1 .2 0"/>
        </body>
      </body>
      <joint name="épaule" pos="0.02 0 -0.1" ref="30"/><geom fromto="0 0 0 0.2 0 0"/>
    </body>
  </frame>
</body>
</worldbody>
<equality><joint joint1="épaule" joint2="wrist" polycoef="0.1 -2"/></equality>
<actuator><position joint="épaule"/></actuator>
</mujoco>
"""
SCENE = """<mujoco>
<worldbody><geom type="plane" size="1 1 1"/>
  <body name="cube" pos="1 0 0"><freejoint/><geom size="0.1"/></body></worldbody>
<include file="robot/robot.xml"/>
<worldbody><body name="goal" mocap="true"><geom size="0.1"/></body>
  <geom size="0.2" contype="0" conaffinity="0"/></worldbody>
<keyframe><key name="home" qpos="1 0 0 1 0 0 0 0.5 0.3"/></keyframe>
</mujoco>
"""


def write_scene(folder, save=str.encode):
    for name, text in (("scene.xml", SCENE), ("robot/robot.xml", ROBOT)):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(save(text))
    (folder / "meshes").mkdir()
    (folder / "meshes" / "wedge.obj").write_text(WEDGE)
    return folder / "scene.xml"


def arm(first="", second="", more="", world=""):
    return f"""<mujoco><worldbody>{world}<body name="a"><joint name="j" range="-90 90"/><geom size="0.05"/>{first}
        <body name="b" pos="0.5 0 0"><joint name="k"/><geom size="0.05"/><site name="tip" pos="0.5 0 0"/>{second}
        </body></body></worldbody>{more}</mujoco>"""


def reach_of(points, swell, position, axes):
    """How far a shape extends along 26 directions."""
    ways = np.array([way / np.linalg.norm(way) for way in itertools.product((-1, 0, 1), repeat=3) if any(way)])
    return ((points @ axes.T + position) @ ways.T).max(axis=0) + swell


def outline_in_mujoco(model, geom):
    import mujoco

    kind, (x, y, z) = mujoco.mjtGeom(geom.type[0]).name, geom.size
    if kind == "mjGEOM_MESH":
        return model.mesh_vert[model.mesh_vertadr[geom.dataid[0]] :][: model.mesh_vertnum[geom.dataid[0]]], 0.0
    if kind == "mjGEOM_BOX":
        return np.array(list(itertools.product((-x, x), (-y, y), (-z, z)))), 0.0
    if kind == "mjGEOM_CYLINDER":
        return np.array([(x * np.cos(a), x * np.sin(a), end) for a in np.arange(0, 7, 0.02) for end in (-y, y)]), 0.0
    return np.outer((-y, y), (0, 0, kind == "mjGEOM_CAPSULE")), x


def assert_agrees_with_mujoco(file):
    mujoco = pytest.importorskip("mujoco")
    model, robot = mujoco.MjModel.from_xml_path(str(file)), Robot.load(file)
    data, description = mujoco.MjData(model), robot.model.description
    shapes = read_shapes(description, "collision")[0]
    for name, joint in ((name, model.joint(name)) for name in description.couplings):
        limits = description.joints[name].limits
        assert [limits[end] for end in ("lower", "upper") if end in limits] == pytest.approx(
            list(joint.range) if joint.limited else [], abs=1e-12
        )
    for q in robot.model.samples[0][:5]:
        sources = np.r_[q, robot.model.kinematics.neutral[len(q) :]]
        for name, (leader, gear, offset) in description.couplings.items():
            data.joint(name).qpos = gear * sources[robot.model.kinematics.source_index[leader]] + offset
        mujoco.mj_fwdPosition(model, data)
        assert np.abs(data.efc_pos[: data.ne]).max(initial=0.0) < 1e-9
        for link in description.links.keys() - description.notes.pivots:
            theirs = data.site(link) if link in description.notes.sites else data.body(link)
            assert_allclose(robot.pose(q, link)[:3], np.c_[theirs.xmat.reshape(3, 3), theirs.xpos], rtol=0, atol=1e-9)
    for link in {shape.link for shape in shapes}:
        geoms = [model.geom(i) for i in np.flatnonzero(model.geom_bodyid == model.body(link).id)]
        solids = [solid_of(shape, link) for shape in shapes if shape.link == link]
        for solid, geom in zip(solids, [g for g in geoms if g.contype or g.conaffinity], strict=True):
            pose, placed = robot.pose(q, link) @ solid.placement, data.geom(geom.id)
            theirs = reach_of(*outline_in_mujoco(model, geom), placed.xpos, placed.xmat.reshape(3, 3))
            assert_allclose(reach_of(*outline(solid), pose[:3, 3], pose[:3, :3]), theirs, rtol=0, atol=2e-4)
    return robot, model


@pytest.mark.once
def test_links_ranges_and_shapes_agree_with_mujoco(tmp_path):
    robot, model = assert_agrees_with_mujoco(write_scene(tmp_path))
    assert robot.joint_names == ["épaule", "reach", "roll"] and robot.tips == ("tcp",)
    assert robot.home == pytest.approx(model.key("home").qpos[7:10])
    assert len(collision_model(robot).whole_solids) == 7


@pytest.mark.once
def test_public_models_agree_with_mujoco():
    files = sorted(corpus_file("mujoco").glob("*.xml"))
    assert files
    for file in files:
        assert_agrees_with_mujoco(file)


def summary(robot):
    model = collision_model(robot)
    placements = [solid.placement for solid in model.whole_solids]
    return np.r_[robot.pose(robot.home).ravel(), robot.limits.lower, np.ravel(placements), len(model.solids)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, encoding):
    def save(text):
        text = text.replace("robot/robot", "robot\\robot").replace("0.1 0.2 0.3", " 0.1\t2e-1\n .3 ")
        return f'\n<?xml version="1.0"?>\n<!-- {encoding} -->\n{text}'.replace("\n", "\r\n").encode(encoding)

    (tmp_path / "other é").mkdir()
    robots = Robot.load(write_scene(tmp_path)), Robot.load(write_scene(tmp_path / "other é", save))
    assert robots[0].joint_names == robots[1].joint_names and np.array_equal(*map(summary, robots))


def test_the_urdf_that_other_nodes_are_sent_is_the_same_robot(tmp_path):
    robot = Robot.load(write_scene(tmp_path))
    for twin in (Robot.load(robot.model.description.text), pickle.loads(pickle.dumps(robot))):
        assert np.array_equal(summary(twin), summary(robot)) and twin.model.doubts == robot.model.doubts
    looped = Robot.load(arm(more='<equality><connect body1="b" body2="a" anchor="1 0 0"/></equality>'), "a")
    with pytest.raises(DlsError, match="joint 'k': it is in a loop"):
        Robot.load(looped.model.description.text, "tip")


def test_what_has_no_known_place_is_left_out_and_named(tmp_path, caplog):
    robot = Robot.load(write_scene(tmp_path))
    assert "left out the plane in 'world'; set `floor`" in caplog.text and "robot: 'cube', 'goal'" in caplog.text
    assert collision_model(robot).stand_ins == []


def test_a_free_robot_is_servoed_from_its_trunk_and_without_the_scenery():
    text = arm(world='<geom type="box" size="1 1 1"/>').replace('<joint name="j" range="-90 90"/>', "<freejoint/>")
    robot = Robot.load(text, base="a")
    assert robot.joint_names == ["k"] and [solid.name for solid in collision_model(robot).whole_solids] == ["a", "b"]


def test_the_arm_keeps_clear_of_fixed_scenery_unless_the_pair_is_excluded():
    post = '<body name="post" pos="0 0.5 0"><geom size="0.05"/></body>'
    for exclusion, is_held in (("", True), ('<contact><exclude body1="post" body2="b"/></contact>', False)):
        servo, q = Servo(Robot.load(arm(world=post, more=exclusion)), 0.01, self_collision=True), np.zeros(2)
        servo.command_joint_positions([1.5, 0.0])
        for _ in range(400):
            q = q + servo.step(q).velocity * servo.period
        assert (q[0] < 1.4) == is_held


POST, PEDESTAL = '<geom size="0.05" pos="0 0.3 0"/>', '<geom size="0.06"/>'


@pytest.mark.parametrize(
    "world",
    [POST, PEDESTAL + POST, f'<body>{POST}<body pos="0 0 1"><joint name="door"/><geom size="0.1"/></body></body>'],
    ids=["post", "beside a pedestal", "cabinet"],
)
def test_the_first_link_keeps_clear_of_scenery_too(world):
    robot = Robot.load(arm('<geom type="capsule" size="0.02" fromto="0 0 0 0.4 0 0"/>', world=world), "tip")
    servo, q = Servo(robot, 0.01, self_collision=True), np.zeros(2)
    servo.command_joint_positions([1.5, 0.0])
    for _ in range(400):
        q = q + servo.step(q).velocity * servo.period
    assert 0.0 < 0.3 * np.cos(q[0]) - 0.07 < 0.03


@pytest.mark.parametrize("size", ["0.3 0.1 0.2", "0.1 0.3 0.1", "0.2 0.1 0.3", "0.2 0.2 0.1"])
def test_an_ellipsoid_lies_inside_its_capsule(size):
    *_, solid = collision_model(Robot.load(arm(second=f'<geom type="ellipsoid" size="{size}"/>'))).whole_solids
    ways = np.random.default_rng(0).normal(size=(500, 3))
    surface = np.r_[ways / np.linalg.norm(ways, axis=1)[:, None], np.eye(3)] * np.array(size.split(), float)
    gaps = reach_of(*outline(solid), 0.0, solid.placement[:3, :3]) - reach_of(surface, 0.0, 0.0, np.eye(3))
    assert -1e-12 < gaps.min() < 1e-3


def test_a_site_keeps_a_name_that_a_body_has_too(caplog):
    robot = Robot.load(arm().replace('"tip"', '"b"'), "b")
    assert robot.pose([0, 0])[0, 3] == 1.0 and robot.pose([0, 0], "b_body")[0, 3] == 0.5 and "'b_body'" in caplog.text


def test_a_joint_that_an_equality_holds_is_held():
    robot = Robot.load(arm(more='<equality><joint joint1="k" polycoef="0.3"/></equality>'))
    assert (robot.limits.lower[1], robot.limits.upper[1]) == (0.3, 0.3)


TENDON = '<tendon><fixed name="t" {}><joint joint="j" coef="1"/><joint joint="k" coef="1"/></fixed></tendon>'
REFUSALS = {
    "joint 'swivel' is floating": arm(second='<joint name="swivel" type="ball"/>'),
    "joint 'k': it is in a loop that <weld> closes": arm(more='<equality><weld body1="a" body2="b"/></equality>'),
    "joint 'j': .*not linear": arm(more='<equality><joint joint1="j" joint2="k" polycoef="0 1 1"/></equality>'),
    "more than one equality": arm(more="<equality>" + '<joint joint1="j" joint2="k"/>' * 2 + "</equality>"),
    "joint 'j': the tendon 't' has a range": arm(more=TENDON.format('range="0 1"')),
    "'t' has a range or an equality": arm(more=TENDON.format("") + '<equality><tendon tendon1="t"/></equality>'),
    "unknown joint 'kk'": arm(more='<equality><joint joint1="kk"/></equality>'),
    "unknown attribute 'polycoeff'": arm(more='<equality><joint joint1="j" joint2="k" polycoeff="0 2"/></equality>'),
    "unknown equality 'jiont'": arm(more='<equality><jiont joint1="j" joint2="k"/></equality>'),
    "unknown body 'bb'": arm(more='<equality><weld body1="a" body2="bb"/></equality>'),
    "<replicate> is not supported": arm('<replicate count="2"/>'),
    "<attach> is not supported": arm('<frame><attach model="hand" prefix="h"/></frame>'),
    'coordinate="global"': arm(more='<compiler coordinate="global"/>'),
    "unknown angle 'radians'": arm(more='<compiler angle="radians"/>'),
    "has a range but no `limited`": arm(more='<compiler autolimits="false"/>'),
    "joint 'j': unknown attribute 'rnage'; did you mean 'range'": arm().replace("range", "rnage"),
    "unknown element 'jiont'": arm("<jiont/>"),
    "unknown MJCF section 'defaults'": arm(more="<defaults/>"),
    "unknown class 'steel'": arm('<geom class="steel"/>'),
    "unknown mesh 'cup'": arm('<geom type="mesh" mesh="cup"/>'),
    "has both quat and euler": arm('<body quat="1 0 0 0" euler="0 0 0"/>'),
    "its axis gives no direction": arm('<joint axis="0 0 0"/>'),
    "a box needs 3 positive numbers": arm('<geom type="box" size="1 1"/>'),
    "body 'b'.*'0,5 0 0'": arm().replace("0.5", "0,5"),
    "two links are named 'a'": arm('<body name="a"/>'),
    "in <worldbody>, which cannot move": arm(world="<joint/>"),
    "<include>, which is followed only from a file": arm(more='<include file="more.xml"/>'),
    "nested more than": arm("<body>" * 2000 + "</body>" * 2000),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_cannot_be_honoured_is_refused_by_name(cause):
    with pytest.raises(DlsError, match=cause):
        Robot.load(REFUSALS[cause], "tip")


def test_what_does_not_bind_the_chain_is_not_refused():
    more = TENDON.format("") + '<equality><weld body1="b" active="false"/><weld body1="b" body2="goal"/></equality>'
    assert Robot.load(arm(more=more, world='<body name="goal" mocap="true"/>')).joint_names == ["j", "k"]


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "arm.xml").write_text(arm(more='<include file="arm.xml"/>'))
    with pytest.raises(DlsError, match=r"includes 'arm\.xml' twice"):
        Robot.load(tmp_path / "arm.xml")


def test_includes_are_bounded_in_all_as_one_file_is(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("<mujoco/>" + " " * 9_000_000)
    (tmp_path / "arm.xml").write_text(arm(more='<include file="a"/><include file="b"/>'))
    with pytest.raises(DlsError, match="includes more than 16 MB"):
        Robot.load(tmp_path / "arm.xml")


def test_a_site_that_is_named_like_a_tool_is_the_tip_rather_than_such_a_body():
    assert Robot.load(arm().replace('"b"', '"gripper"').replace('"tip"', '"gripperframe"')).tips == ("gripperframe",)


def test_a_shape_that_cannot_be_read_holds_the_arm(caplog):
    servo = Servo(Robot.load(arm(second='<geom type="hfield" hfield="h"/>')), self_collision=True)
    assert servo.step([0.0, 0.0]).status & Status.UNPROTECTED and "'b': shape 'hfield' is not supported" in caplog.text


def test_inspect_reads_it(tmp_path, capsys):
    assert main(["inspect", str(write_scene(tmp_path)), "--write", str(tmp_path / "servo.yaml")]) == 0
    assert "Servoed: tcp in world" in capsys.readouterr().out and "scene.xml" in (tmp_path / "servo.yaml").read_text()


@pytest.mark.once
def test_the_viewer_is_sent_the_nodes_robot_and_finds_its_meshes(ros, tmp_path):
    pytest.importorskip("viser")
    from viewing import Reader

    from ros_dls_ik.viewer.geometry import looks_of

    file = write_scene(tmp_path)
    ros.start("dls_sim", robot=str(file), physics=False, rate=50)
    ros.start("dls_servo", robot=str(file), rate=50)
    shown = Reader(ros).robot
    looks, problems = looks_of(shown)
    assert np.array_equal(summary(shown), summary(Robot.load(file))) and not problems
    assert [shape.kind for shape, _ in looks["hand"]] == ["cylinder", "box", "mesh", "sphere"]


@given(damaged_text(ROBOT))
def test_a_damaged_file_is_refused_or_servos(text):
    servos_if_accepted(text)
