"""From a mapping file and a pad's state to a twist, without ROS."""

import re

import numpy as np
import pytest
from damage import damaged
from hypothesis import given
from pad_layouts import state

from ros_dls_ik import DlsError
from ros_dls_ik.apps.mapping import read_mapping
from ros_dls_ik.apps.sticks import Sticks
from ros_dls_ik.model.files import share_folder

once = pytest.mark.once
CONFIG = share_folder() / "config"


def twist_of(sticks, *arguments, **changes):
    sticks.read(*state(*arguments, **changes))
    return sticks.twist


@once
def test_dead_zone_curve_and_diagonals():
    sticks = Sticks(read_mapping("game_controller"))
    assert not twist_of(sticks, a1=0.09).any()
    assert twist_of(sticks, a1=-0.55) == pytest.approx([-0.125 / 4, 0, 0, 0, 0, 0])
    assert twist_of(sticks, a1=7) == pytest.approx([0.125, 0, 0, 0, 0, 0])
    assert np.linalg.norm(twist_of(sticks, a0=1, a1=1)) == pytest.approx(0.125)
    assert not twist_of(sticks, held=False, a1=1).any()


@once
@pytest.mark.parametrize("letting_go", [{}, {"held": False, "a1": 1}])
def test_after_an_interruption_the_controls_must_be_let_go(letting_go):
    sticks = Sticks(read_mapping("game_controller"))
    assert twist_of(sticks, a1=1).any()
    sticks.interrupt()
    assert not (sticks.twist.any() or twist_of(sticks, a1=1).any() or twist_of(sticks, a0=-1).any()) and sticks.is_held
    assert not twist_of(sticks, **letting_go).any() and twist_of(sticks, a1=1).any()


@once
@pytest.mark.parametrize(
    ("mapping", "up", "down"), [("game_controller", {"b11": 1}, {"b12": 1}), ("xbox", {"a7": 1}, {"a7": -1})]
)
def test_speed_steps_change_once_a_press_and_end_at_the_ends(mapping, up, down):
    sticks, speeds = Sticks(read_mapping(mapping)), []
    for press in (up, up, down, down, down, down):
        for changes in (press, press, {}):
            twist = twist_of(sticks, mapping, a1=1, **changes)
        speeds.append(twist[0] / 0.25)
    assert speeds == pytest.approx([1, 1, 0.5, 0.25, 0.1, 0.1])


@once
def test_untouched_triggers_move_nothing_even_after_replugging():
    sticks = Sticks(read_mapping("xbox"))
    for _ in range(2):
        assert not twist_of(sticks, "xbox", False, a2=0, a5=0).any()
        assert not twist_of(sticks, "xbox", a2=0, a5=0).any()
        assert not twist_of(sticks, "xbox", a2=0, a5=1).any()  # one touched, so the two cannot cancel
        assert twist_of(sticks, "xbox", a2=0, a5=0)[2] > 0
        assert twist_of(sticks, "xbox", a2=1).sum() == 0 > twist_of(sticks, "xbox", a2=-1)[2]
        sticks.lose()


@once
def test_after_bad_numbers_the_dead_man_must_be_pressed_again():
    sticks = Sticks(read_mapping("game_controller"))
    assert twist_of(sticks, a1=1).any()
    with pytest.raises(DlsError, match="not finite"):
        twist_of(sticks, a1=np.nan)
    assert not sticks.twist.any() and not twist_of(sticks, a1=1).any()
    twist_of(sticks, held=False)
    assert twist_of(sticks, a1=1).any()


@once
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 3", "must be the number 1"),
        ("curve:", "curves:", "did you mean 'curve'"),
        ("dead_zone: 0.1", "dead_zone: 1", "dead_zone must be from 0 to 0.9"),
        ("0.25, 0.5", "0.5, 0.25", "rising"),
        ("x: {axis: 1}", "x: {axis: -1}", "motion.x: axis must be from 0"),
        ("x: {axis: 1}", "x: {axis: 1, button: 1}", "motion.x: give either"),
        ("axis: 5, rest: 1,", "axis: 5,", "motion.z: a trigger needs"),
        ("axis: 5, rest: 1,", "axis: 5, rest: -1,", "must differ"),
        ("dead_man: {button: 4}", "dead_man: {axis: 2}", "may count as held at rest"),
        ("dead_man: {button: 4}", "", "must have a `dead_man`"),
        ("dead_man: {button: 4}", "dead_man: 4", "actions.dead_man: expected keys such as axis, button"),
    ],
)
def test_a_bad_mapping_is_refused_with_the_place(tmp_path, old, new, cause):
    (tmp_path / "mine.yaml").write_text((CONFIG / "teleop_xbox.yaml").read_text().replace(old, new))
    with pytest.raises(DlsError, match=f"mine.yaml.*{re.escape(cause)}"):
        read_mapping(str(tmp_path / "mine.yaml"))


@once
@given(damaged(CONFIG / "teleop_xbox.yaml"))
def test_damaged_mappings_are_usable_or_refused_in_one_line(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "damaged_mapping.yaml"
    file.write_bytes(data)
    try:
        sticks = Sticks(read_mapping(str(file)))
    except DlsError as error:
        assert "\n" not in str(error) and file.name in str(error)
        return
    for value in (0, 1, -1):
        sticks.read([value] * 256, [abs(value)] * 256)
        assert np.isfinite(sticks.twist).all()
