"""Links that are built close together move freely, and those that can collide still do not."""

import itertools
import re
from pathlib import Path

import coal
import numpy as np
import pytest

from benchmarks.loop import Loop, lagging_plant
from benchmarks.referee import SelfReferee
from benchmarks.robots import vendor_ur5e
from ros_dls_ik import Robot, Servo, Sphere, Status, solve_ik
from ros_dls_ik.cli.main import main
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.self_pairs import ALWAYS_OVERLAP, CANNOT_TOUCH, IN_A_LINKAGE, TELESCOPE

ARM6 = Path(__file__).with_name("arm6.urdf")
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def write_mesh(path, vertices, faces):
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + ["f " + " ".join(str(i + 1) for i in face) for face in faces]
    path.write_text("\n".join(lines) + "\n")
    return f'<mesh filename="{path.name}"/>'


def write_boxes(path, *boxes):
    """One mesh of several boxes, each given by its ranges of x, y and z."""
    faces = [[8 * number + i for i in face] for number in range(len(boxes)) for face in BOX_FACES]
    return write_mesh(path, [corner for box in boxes for corner in itertools.product(*box)], faces)


def wrist(folder, forearm, hand, at="0 0 0", pitch=2.0):
    """A forearm and a hand that are not adjacent: a pitch and a roll joint lie between them, at the origin."""
    shapes = {"forearm": ("0 0 0", forearm), "knuckle": ("0 0 0", '<sphere radius="0.002"/>'), "hand": (at, hand)}
    text = "".join(
        f'<link name="{name}"><collision><origin xyz="{xyz}"/><geometry>{shape}</geometry></collision></link>'
        for name, (xyz, shape) in shapes.items()
    )
    for parent, child, axis, most in (("forearm", "knuckle", "0 1 0", pitch), ("knuckle", "hand", "1 0 0", 3.0)):
        text += (
            f'<joint name="{child}" type="revolute"><parent link="{parent}"/><child link="{child}"/>'
            f'<axis xyz="{axis}"/><limit lower="{-most}" upper="{most}" velocity="2" effort="1"/></joint>'
        )
    (folder / "wrist.urdf").write_text(f'<robot name="wrist">{text}</robot>')
    return Robot.load(folder / "wrist.urdf", home=[0, 0])


def jog(robot, velocities, seconds=3.0, q=None, **settings):
    run = Loop(lambda robot: Servo(robot, **settings), robot, robot.home if q is None else q, lagging_plant)
    run.servo.command_joint_velocities(velocities)
    run.run(seconds)
    return run


@pytest.mark.parametrize("joint", [0, 4, 5])
@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
def test_links_that_cannot_touch_do_not_slow_the_joints_between_them(joint, settings):
    robot = Robot.load(ARM6, home=[0, -1.57, 1.57, -1.57, -1.57, 0])
    ends = [jog(robot, 0.5 * np.eye(6)[joint], self_collision=on, **settings).plant.q for on in (False, True)]
    assert np.abs(ends[1] - ends[0]).max() < 1e-6 and abs(ends[1] - robot.home)[joint] > 1
    assert solve_ik(robot, robot.pose(ends[1]), ends[1], self_collision=True, restarts=False).converged


@pytest.mark.parametrize(("overlap", "is_checked"), [(-0.004, False), (0.0005, True)])
def test_a_pair_that_touches_only_in_a_corner_of_its_ranges_stays_checked(tmp_path, overlap, is_checked):
    """A ball on the hand grazes a stud on the forearm, within a few degrees of one roll angle."""
    stud = tmp_path / "stud.obj"
    write_boxes(stud, [(-0.001, 0.001), (0.058 - overlap, 0.07), (-0.001, 0.001)])
    robot = wrist(tmp_path, f'<mesh filename="{stud.name}"/>', '<sphere radius="0.008"/>', at="0 0.05 0")
    (pair,) = collision_model(robot).surveyed
    assert pair.why_unchecked == ("" if is_checked else CANNOT_TOUCH)


def test_a_hand_inside_a_fork_turns_freely_and_stops_before_the_forks_root(tmp_path):
    """The fork's hull holds the hand in every posture."""
    prongs = [[(-0.1, 0.06), side, (-0.02, 0.02)] for side in ((0.05, 0.06), (-0.06, -0.05))]
    fork = write_boxes(tmp_path / "fork.obj", [(-0.2, -0.07), (-0.06, 0.06), (-0.02, 0.02)], *prongs)
    robot = wrist(tmp_path, fork, '<box size="0.1 0.02 0.02"/>', at="0.06 0 0", pitch=3.1)
    referee = SelfReferee(robot)
    assert referee.touching([3.0, 0.0]) and not referee.touching([2.6, 0.0])
    rolled, folded = (jog(robot, speeds, 5.0, self_collision=True) for speeds in ([0, 0.5], [1.5, 0]))
    assert rolled.plant.q[1] > 2.4
    assert 2.2 < folded.plant.q[0] < 2.8 and folded.out.status & Status.COLLISION
    assert not any(map(referee.touching, folded.positions[::10]))


def test_a_round_hub_close_above_its_base_does_not_drive_the_arm(tmp_path):
    turns = np.arange(48) * np.pi / 24
    rim = [(0.016 * np.sin(turn), y, 0.016 * np.cos(turn)) for y in (-0.005, 0.005) for turn in turns]
    hub = write_mesh(tmp_path / "hub.obj", rim, [(i, (i + 1) % 48, 48 + (i + 1) % 48, 48 + i) for i in range(48)])
    robot = wrist(tmp_path, write_boxes(tmp_path / "base.obj", [(-0.03, 0.03), (-0.03, 0.03), (-0.07, -0.032)]), hub)
    run = Loop(lambda robot: Servo(robot, self_collision=True, **GENTLE_SETTINGS), robot, [0.2, 0.0])
    run.servo.command_pose(robot.pose([-0.3, 0.02]))
    path = np.array(run.positions[run.run(3.0)])
    assert path[-1] == pytest.approx([-0.3, 0.02], abs=1e-3) and np.abs(path[:, 1]).max() < 0.03


@pytest.mark.parametrize("heights", [(0.0,), (0.0, 0.05)])
def test_flat_and_finely_rounded_meshes_get_hulls_without_coals_builder(tmp_path, monkeypatch, heights):
    monkeypatch.delattr(coal.BVHModelBase, "buildConvexHull")
    turns = np.arange(600) * np.pi / 300
    rim = [(0.1 * np.cos(turn), 0.1 * np.sin(turn), z) for z in heights for turn in turns]
    fans = [(600 * cap, 600 * cap + i, 600 * cap + i + 1) for cap in range(len(heights)) for i in range(1, 599)]
    servo = Servo(wrist(tmp_path, '<sphere radius="0.002"/>', write_mesh(tmp_path / "disc.obj", rim, fans)))
    servo.set_obstacles({"ball": Sphere(0.1, (0.5, 0, 0))})
    out = servo.step([0.0, 0.0])
    assert out.distance == pytest.approx(0.3, abs=1e-5) and not out.status & Status.UNPROTECTED


def test_a_moving_link_whose_mesh_is_lost_is_flagged(tmp_path):
    robot = wrist(tmp_path, '<sphere radius="0.002"/>', '<mesh filename="lost.stl"/>')
    assert Servo(robot, floor=-1.0).step([0.0, 0.0]).status & Status.UNPROTECTED


def test_inspect_lists_the_pairs_with_less_clearance_or_none(capsys):
    assert main(["inspect", str(ARM6)]) == 0
    rows = {tuple(line.split()[:2]): line for line in capsys.readouterr().out.splitlines()}
    assert "none" in rows["wrist1", "wrist3"] and "cannot touch" in rows["wrist1", "wrist3"]
    assert "6.0 mm" in rows["base", "upper"] and ("base", "wrist3") not in rows


def test_links_that_are_drawn_into_each_other_do_not_lock_the_arm(tmp_path):
    """A ball that dips into a plate in most postures, and is never far from it."""
    plate = write_boxes(tmp_path / "plate.obj", [(-0.1, 0.1), (-0.1, 0.1), (-0.05, -0.03)])
    robot = wrist(tmp_path, plate, '<sphere radius="0.034"/>', at="0 0.005 0", pitch=0.2)
    assert [pair.why_unchecked for pair in collision_model(robot).surveyed] == [ALWAYS_OVERLAP]
    assert jog(robot, [0, -1], 2.0, q=[0, 1.5], self_collision=True).plant.q[1] < 0


@pytest.mark.parametrize(("is_mimic", "top", "why"), [(True, 0.04, IN_A_LINKAGE), (True, -0.03, ""), (False, 0.04, "")])
def test_a_piston_that_a_mimic_joint_draws_out_of_its_seat_does_not_lock_the_arm(tmp_path, is_mimic, top, why):
    """A ball rises from -0.1 to 0.1 m out of a block. Only a linkage's, and only if mostly inside, goes unchecked."""
    shape = '<link name="{}"><collision><origin xyz="0 0 {}"/><geometry>{}</geometry></collision></link>'.format
    joint = (
        '<joint name="{2}" type="{0}"><parent link="{1}"/><child link="{2}"/><axis xyz="0 0 1"/>'
        '<limit lower="-{3}" upper="{3}" velocity="2" effort="1"/>{4}</joint>'
    ).format
    parts = (
        shape("block", top - 0.2, '<box size="0.2 0.2 0.4"/>'),
        shape("lever", 0, '<sphere radius="0.002"/>'),
        '<link name="rod"/>',
        shape("ball", 0, '<sphere radius="0.02"/>'),
        joint("revolute", "block", "lever", 1, ""),
        joint("prismatic", "lever", "rod", 0.1, '<mimic joint="lever" multiplier="0.1"/>' * is_mimic),
        joint("fixed", "rod", "ball", 0, ""),
    )
    (tmp_path / "piston.urdf").write_text(f'<robot name="piston">{"".join(parts)}</robot>')
    robot = Robot.load(tmp_path / "piston.urdf", "ball")
    assert [pair.why_unchecked for pair in collision_model(robot).surveyed] == [why]
    assert why or (collision_model(robot).surveyed[0].most_clearance == 0.005) == is_mimic
    count = len(robot.home)
    lowered = jog(robot, [-0.9, -0.09][:count], 2.0, q=[0.95, 0.095][:count], self_collision=True)
    assert (robot.pose(lowered.plant.q)[2, 3] < top + 0.02) == bool(why)


@pytest.mark.parametrize("name", ["arm6", "ur5e"])
def test_links_that_pass_by_are_never_called_further_than_they_are(name):
    robot = vendor_ur5e() if name == "ur5e" else Robot.load(ARM6, home=[0, -1.57, 1.57, -1.57, -1.57, 0])
    model, servo, q = collision_model(robot), Servo(robot, self_collision=True), robot.home
    for tick in range(1500):
        servo.command_joint_velocities(0.6 * np.cos(2e-3 * tick + np.arange(6)))
        out = servo.step(q)
        if tick % 25 == 0:
            placed, (first, second) = model._place(q), model.self_pairs[servo.core.arm.contacts.nearest_pair]
            assert -1e-6 <= placed[first].measure(placed[second]).min_distance - out.distance <= 5e-4
        q = q + out.velocity * servo.period


def box_at(size, xyz):
    return f'<collision><origin xyz="{xyz}"/><geometry><box size="{size}"/></geometry></collision>'


def telescope(stages=4, sign=1, mimic=False, on_base="", on_last=None):
    """Tubes of 0.22 m. Each slide comes out by 0.13 m; with a negative `sign`, toward its lower limit."""
    shapes = [box_at(f"0.22 {0.07 - 0.007 * i} {0.07 - 0.007 * i}", "-0.11 0 0") for i in range(stages + 1)]
    shapes[0], shapes[-1] = shapes[0] + on_base, on_last or shapes[-1]
    text = "".join(f'<link name="tube{i}">{shape}</link>' for i, shape in enumerate(shapes))
    lower, upper = sorted((0, 0.13 * sign))
    for i in range(stages):
        follows = '<mimic joint="slide0"/>' * (mimic and i > 0)
        text += (
            f'<joint name="slide{i}" type="prismatic"><parent link="tube{i}"/><child link="tube{i + 1}"/>{follows}'
            f'<origin xyz="0.013 0 0"/><axis xyz="{sign} 0 0"/><limit lower="{lower}" upper="{upper}" velocity="0.3"/>'
            "</joint>"
        )
    return f'<robot name="telescope">{text}</robot>'


def slide_out(text, start, goal, sign=1):
    """Where the slides end, on their way from one share of their travel to another."""
    robot = Robot.load(text, max(re.findall(r"tube\d", text)))
    full = np.full(len(robot.home), 0.13 * sign)
    run = Loop(lambda robot: Servo(robot, 0.004, self_collision=True), robot, start * full, period=0.004)
    run.servo.command_joint_positions(goal * full)
    run.run(4.0)
    return run.plant.q / full


TELESCOPES = {
    "five tubes": {},
    "three tubes": {"stages": 2},
    "seven tubes": {"stages": 6},
    "drawn in at the upper limit": {"sign": -1},
    "one motor": {"mimic": True},
    "a cuff for its last tube": {"on_last": box_at("0.06 0.1 0.06", "-0.03 0 0")},
    "a flange that stops short of the outer tube": {"on_last": box_at("0.02 0.1 0.1", "0.002 0 0")},
}


@pytest.mark.parametrize("name", TELESCOPES)
def test_a_telescope_is_drawn_in_all_the_way(name):
    form = TELESCOPES[name]
    assert slide_out(telescope(**form), 0.9, 0.02, form.get("sign", 1)) == pytest.approx(0.02, abs=2e-3)


def test_a_ram_that_nests_in_its_sleeve_still_stops_before_the_table_on_the_same_link():
    text = telescope(2, on_base=box_at("0.1 0.5 0.5", "0.25 0 0"))
    assert 0.026 + 0.13 * slide_out(text, 0.05, 0.98).sum() == pytest.approx(0.2 - 0.02, abs=2e-3)


def test_two_carriages_on_one_rail_are_no_telescope():
    text = telescope(2, on_base=box_at("1 0.1 0.1", "0 0 -0.06")).replace('parent link="tube1"', 'parent link="tube0"')
    robot = Robot.load(text.replace('upper="0.13"', 'upper="0.6"'), ["tube1", "tube2"])
    assert [pair.why_unchecked for pair in collision_model(robot).surveyed] == [""]


def test_a_wrist_that_passes_under_the_tubes_with_a_slight_overlap_does_not_stop_them():
    def reasons(depth):
        wrist = (
            f'<link name="wrist">{box_at("0.1 0.02 0.02", f"-0.05 0 {depth - 0.045}")}</link>'
            '<joint name="yaw" type="continuous"><parent link="tube2"/><child link="wrist"/><axis xyz="0 0 1"/></joint>'
        )
        surveyed = collision_model(Robot.load(telescope(2).replace("</robot>", f"{wrist}</robot>"))).surveyed
        return {(pair.first.shape.link, pair.second.shape.link): pair.why_unchecked for pair in surveyed}

    assert reasons(0.003)["wrist", "tube0"] == TELESCOPE and reasons(0.015)["wrist", "tube0"] == ""


def test_a_tool_that_grazes_the_table_when_drawn_in_is_not_driven_into_it():
    tool = (
        f'<link name="tool">{box_at("0.02 0.02 0.02", "0 0.1 0")}</link>'
        '<joint name="roll" type="continuous"><parent link="tube2"/><child link="tool"/><axis xyz="1 0 0"/></joint>'
    )
    text = telescope(2, on_base=box_at("0.5 0.2 0.2", "0.283 0.15 0")).replace("</robot>", f"{tool}</robot>")
    surveyed = collision_model(Robot.load(text)).surveyed
    assert TELESCOPE not in [pair.why_unchecked for pair in surveyed if pair.first.shape.link == "tool"]


@pytest.mark.parametrize(("travel", "why"), [(0.02, ""), (0.005, ALWAYS_OVERLAP)])
def test_links_that_touch_in_two_thirds_of_the_postures_are_nested_only_if_they_just_graze(travel, why):
    slide = (
        '<joint name="{1}" type="prismatic"><parent link="{0}"/><child link="{1}"/><axis xyz="{2}"/>'
        f'<limit lower="-{travel}" upper="{travel}" velocity="1"/></joint>'
    ).format
    table = box_at("0.2 0.2 0.1", f"0 0 {0.3 * travel - 0.055}")
    shapes = table, box_at("0.01 0.01 0.01", "0 0 0.2"), box_at("0.01 0.01 0.01", "0 0 0")
    links = "".join(f'<link name="{name}">{shape}</link>' for name, shape in zip("abc", shapes, strict=True))
    robot = Robot.load(f'<robot name="stage">{links}{slide("a", "b", "1 0 0")}{slide("b", "c", "0 0 1")}</robot>')
    assert [pair.why_unchecked for pair in collision_model(robot).surveyed] == [why]


def test_a_pair_that_never_touches_may_use_its_narrowest_gap(tmp_path):
    """A ball on the hand passes a stud by 0.8 mm, too near for a proof, and is usually 30 mm from it."""
    stud = write_boxes(tmp_path / "stud.obj", [(-0.01, 0.01), (0.0238, 0.04), (-0.01, 0.01)])
    robot = wrist(tmp_path, stud, '<sphere radius="0.003"/>', at="0 0.02 0")
    assert jog(robot, [0, 0.5], 6.0, q=[0, -1.2], self_collision=True).plant.q[1] > 1.2


def test_links_that_work_side_by_side_are_free_at_their_usual_distance_and_still_do_not_touch(tmp_path):
    """A ball rolls 16 mm from one wall. It passes a post by 10 mm, and hits either when it is pitched."""
    walls = box_at("0.02 0.3 0.3", "-0.031 0 0") + box_at("0.002 0.002 0.01", "0.016 0 0.05")
    bare = wrist(tmp_path, '<sphere radius="0.001"/>', '<sphere radius="0.005"/>', at="0 0.05 0", pitch=0.6)
    robot = Robot.load(bare.model.description.text.replace('"forearm">', f'"forearm">{walls}', 1), home=[0, 0])
    rolled = jog(robot, [0, 0.5], 5.0, q=[0, 0.5], self_collision=True)
    assert rolled.plant.q[1] > 2.5 and abs(rolled.plant.q[0]) < 1e-3
    pitched = jog(robot, [-1.5, 0], q=[0, 1.57], self_collision=True)
    assert pitched.out.status & Status.COLLISION and not any(map(SelfReferee(robot).touching, pitched.positions[::10]))
