"""A limits file loosens nothing unnoticed, and none of its limits is lost."""

import numpy as np
import pytest
from test_descriptions import joint, urdf
from test_urdf_content import ARM6, LIMIT, limits_of, one_joint

from ros_dls_ik import DlsError, Robot
from ros_dls_ik.model.limits import limits_table


@pytest.mark.parametrize(
    ("kind", "entry", "cause"),
    [
        ("revolute", {"min_position": -170, "max_position": 170}, "lower limit -170 looks like degrees"),
        ("revolute", {"has_position_limits": False, "max_position": 45}, "upper limit 45 looks like degrees"),
        ("continuous", {"min_position": -90, "max_position": 90}, "looks like degrees"),
        ("revolute", {"max_velocity": 30}, "velocity limit 30 looks like degrees"),
        ("prismatic", {"max_position": 40}, "looks like millimetres"),
        ("revolute", {"min_position": 2.5, "max_position": 3}, "lower limit 2.5 above its upper 2"),
    ],
)
def test_other_units_are_refused(kind, entry, cause):
    with pytest.raises(DlsError, match=f"joint 'j'.*{cause}"):
        Robot.load(one_joint(kind=kind), limits={"j": entry})


def test_a_wrist_of_many_turns_may_have_large_limits():
    text = one_joint('<limit lower="-47.12" upper="47.12" velocity="35" effort="1"/>')
    assert limits_of(text, limits={"j": {"min_position": -40, "max_velocity": 30}})[:3] == [-40, 47.12, 30]


@pytest.mark.parametrize(("upper", "warns"), [(2.005, False), (2.5, True), (np.inf, True)])
def test_the_urdfs_range_stands(caplog, upper, warns):
    assert limits_of(one_joint(), limits={"j": {"min_position": -1, "max_position": upper}})[:2] == [-1, 2]
    assert ("cannot widen the URDF's range, which stays in force for 'j'" in caplog.text) == warns


def test_a_file_gives_a_range_where_the_urdf_has_none():
    entry = {"j": {"min_position": -7, "max_position": 1}}
    for text in (one_joint(kind="continuous"), one_joint('<limit velocity="1" effort="1"/>')):
        assert limits_of(text, limits=entry)[:2] == [-7, 1]


@pytest.mark.parametrize(
    ("kind", "value", "warns"),
    [("velocity", 2.18, False), ("velocity", 3, True), ("acceleration", 300, True), ("jerk", 9000, True)],
)
def test_a_rate_above_the_robots_own_is_named(caplog, kind, value, warns):
    assert getattr(Robot.load("panda", limits={"panda_joint1": {f"max_{kind}": value}}).limits, kind)[0] == value
    assert (f"raise the {kind} limit above the robot's own for 'panda_joint1'" in caplog.text) == warns


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("position", {"min_position": 0, "max_position": 1}, [0, 1, 1.5, 5, np.inf]),
        ("position", {"min_position": 0, "max_position": 0}, [-2, 2, 1.5, 5, np.inf]),
        ("soft", {"soft_upper_limit": 1}, [-2, 1, 1.5, 5, np.inf]),
        ("velocity", {"max_velocity": 0.5}, [-2, 2, 0.5, 5, np.inf]),
        ("velocity", {"max_velocity": 100}, [-2, 2, 1.5, 5, np.inf]),
        ("acceleration", {"max_acceleration": 2}, [-2, 2, 1.5, 2, np.inf]),
        ("acceleration", {"max_acceleration": 0}, [-2, 2, 1.5, 5, np.inf]),
        ("acceleration", {"max_acceleration": 50}, [-2, 2, 1.5, 5, np.inf]),
        ("deceleration", {"max_deceleration": -3}, [-2, 2, 1.5, 3, np.inf]),
        ("jerk", {"max_jerk": 80}, [-2, 2, 1.5, 5, 80]),
    ],
)
def test_a_limit_whose_flag_is_false_still_tightens(kind, values, expected):
    assert limits_of(one_joint(), limits={"j": {f"has_{kind}_limits": False, **values}}) == expected


def test_a_lower_speed_limit_backwards_counts():
    assert limits_of(one_joint(), limits={"j": {"min_velocity": -0.5, "max_velocity": 1}})[2] == 0.5


@pytest.mark.parametrize(
    ("robot", "known", "slip", "meant"),
    [
        *((ARM6, "j2", slip, "j1") for slip in ("J1", "joint_1", "j1 ", "left_j1")),
        (ARM6, "j1", "J1", "j1"),
        *(("panda", "panda_joint2", slip, "panda_joint1") for slip in ("panda_jiont1", "joint1", "pnda_joint1")),
        ("arm_hand", "thumb_knuckle", "thumb_knukle", "thumb_knuckle"),
        ("arm_hand", "elbow", "thumb_knukle", "thumb_knuckle"),
    ],
    ids=lambda value: value[:20],
)
def test_a_misspelt_joint_is_refused(robot, known, slip, meant):
    with pytest.raises(DlsError, match=f"unknown joint '{slip}'; did you mean '{meant}'"):
        Robot.load(robot, limits={name: {"max_velocity": 0.1} for name in (known, slip)})


def test_a_limit_for_a_fixed_joint_is_a_slip_unless_it_is_a_placeholder():
    table = {f"panda_joint{number}": {"max_velocity": 0.1} for number in (1, 2, 3, 4, 5, 6, 8)}
    with pytest.raises(DlsError, match="fixed joint 'panda_joint8'; did you mean 'panda_joint7'"):
        Robot.load("panda", limits=table)
    assert Robot.load("panda", limits=table | {"panda_joint8": {"max_velocity": 0}}).limits.velocity[0] == 0.1


@pytest.mark.parametrize(
    ("count", "others"),
    [(7, ["panda_joint9", "right_panda_joint1"]), (1, ["panda_finger_joint3", "gripper_joint1", "conveyor"])],
)
def test_a_file_that_also_serves_other_joints_opens(caplog, count, others):
    names = [*(f"panda_joint{i + 1}" for i in range(count)), "panda_finger_joint1", *others]
    limits = Robot.load("panda", limits={name: {"max_velocity": 0.1} for name in names}).limits
    assert (limits.velocity == 0.1).sum() == count and others[0] in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"joint_limits": {"j1": {}}, "j2": {"max_velocity": 1}}, "joint 'j2' must be indented"),
        ({"joint_limits": {"j1": {"max_jerk": 9}, "max_velocity": 1}}, "max_velocity must be indented"),
        ({"joint_limits": {"j1": {}}, "joint_limit": {"j2": {"max_velocity": 1}}}, "move the entries of 'joint_limit'"),
    ],
)
def test_a_limit_that_has_slipped_out_of_its_place_is_refused(content, cause):
    with pytest.raises(DlsError, match=cause):
        Robot.load(ARM6, limits=content)


NUT = '<limit lower="0" upper="0.5" velocity="1" effort="1"/><mimic joint="j" multiplier="0.001"/>'
SCREW = urdf(joint("j", "a", "b", "continuous", '<limit velocity="300"/>'), joint("k", "b", "c", "prismatic", NUT))


@pytest.mark.parametrize(
    ("source", "tip", "limits"),
    [
        ("panda", None, {"panda_joint1": {"max_position": 1, "min_position": -3, "max_deceleration": -2}}),
        (one_joint(LIMIT.replace("effort", 'deceleration="3" jerk="40" effort'), "continuous"), None, None),
        (SCREW, "c", None),
    ],
    ids=["panda", "continuous", "screw"],
)
def test_the_table_for_other_nodes_gives_them_the_same_limits(caplog, source, tip, limits):
    robot = Robot.load(source, tip, limits=limits)
    caplog.clear()
    twin = Robot.load(source, tip, limits=limits_table(robot.joint_names, robot.limits))
    assert np.array_equal(list(vars(twin.limits).values()), list(vars(robot.limits).values()))
    assert "limits" not in caplog.text


@pytest.mark.parametrize(
    "extra", [{"has_jerk": False}, {"has_force_limits": True, "max_force": 9}, {"home_position": 0}, {7: {"kp": 1}}]
)
def test_a_key_that_moveit_passes_over_gets_a_warning(caplog, extra):
    entry = {"has_acceleration_limits": True, "max_acceleration": 7.0, **extra}
    assert (Robot.load(ARM6, limits={f"j{i}": entry for i in range(1, 7)}).limits.acceleration == 7).all()
    assert caplog.text.count(f"ignored unknown keys in the limits: {', '.join(map(repr, extra))}") == 1


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("max_jrek", "max_jerk"),
        ("has_velocity_limit", "has_velocity_limits"),
        ("maxAcceleration", "max_acceleration"),
        ("MAX-VELOCITY", "max_velocity"),
        ("max_jerk:1000.0", "max_jerk"),
        ("max_acc", "max_acceleration"),
        ("velocity_limit", "max_velocity"),
        ("max_speed", "max_velocity"),
        ("lower", "min_position"),
        ("pos_max", "max_position"),
        ("min_angle", "min_position"),
        ("soft_lower", "soft_lower_limit"),
        ("max_angular_velocity", "max_velocity"),
        ("max_velocity_rad_s", "max_velocity"),
    ],
)
def test_a_near_miss_of_a_known_key_is_refused(key, meant):
    with pytest.raises(DlsError, match=f"joint 'j': unknown key '{key}'; did you mean '{meant}'"):
        Robot.load(one_joint(), limits={"j": {"max_effort": 1, key: 1}})


def test_limits_under_an_unknown_key_are_refused():
    with pytest.raises(DlsError, match="'j2' holds limits; check its indentation"):
        Robot.load(ARM6, limits={"j1": {"max_velocity": 1, "j2": {"max_velocity": 1}}})


def levelled(lower, upper, gear=-1, speed=1):
    """A palletiser's arm, from -0.1 to 1.5 rad, and the follower that keeps its tool level."""
    limit = '<limit lower="{}" upper="{}" velocity="{}" effort="1"/>'.format
    follower = limit(lower, upper, speed) + f'<mimic joint="j" multiplier="{gear}"/>'
    return urdf(joint("j", "a", "b", body=limit(-0.1, 1.5, 1)), joint("level", "b", "c", body=follower))


@pytest.mark.parametrize(
    ("text", "expected", "said"),
    [
        (levelled(0, 6.2832), [-0.1, 1.5, 1], "ignored the range of mimic joint 'level'"),
        (levelled(-6.28, 0, gear=1), [-0.1, 1.5, 1], "ignored the range of mimic joint 'level'"),
        (levelled(-0.1, 1.5), [-0.1, 0.1, 1], "mimic joint 'level' take 88% of the range of its leader 'j'"),
        (levelled(-3.2, 3.2, gear=10, speed=10), [-0.1, 0.32, 1], "'level' take 74% of the range"),
        (levelled(-1.2, 5.2), [-0.1, 1.2, 1], "'level' take 19% of the range"),
        (levelled(-2, 2, speed=0.05), [-0.1, 1.5, 0.05], "'level' take 95% of the velocity"),
        (levelled(-1.45, 1), [-0.1, 1.45, 1], ""),
    ],
    ids=["placeholder", "negative placeholder", "copied", "geared", "a real turn", "slow", "slight"],
)
def test_a_mimic_joint_takes_nothing_from_its_leader_unnoticed(caplog, text, expected, said):
    assert limits_of(text, tip="c")[:3] == pytest.approx(expected)
    assert said in caplog.text and ("'level'" in caplog.text) == bool(said)


def test_a_file_may_limit_a_mimic_joint_whose_own_range_is_a_placeholder():
    assert limits_of(levelled(0, 6.2832), tip="c", limits={"level": {"min_position": -1}})[:2] == [-0.1, 1]
