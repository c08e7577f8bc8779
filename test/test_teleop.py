"""The mapping reader, the sticks' logic, the node over ROS, and the SDL reader with a virtual pad."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from damage import damaged
from hypothesis import given

from benchmarks.loop import angle_between, moved
from ros_dls_ik import DlsError, Feedback, Robot
from ros_dls_ik.apps.mapping import read_mapping
from ros_dls_ik.apps.sticks import Sticks
from ros_dls_ik.model.files import share_folder

once = pytest.mark.once
CONFIG = share_folder() / "config"
TELEOP = "ros_dls_ik.nodes.teleop"

# What the drivers send, independently of the mapping files: the axes at rest, the number of buttons, the dead-man,
# and for +x, +y, +z, +rx, +ry, +rz the axes (a) or button (b) that change.
LAYOUTS = {
    "game_controller": (
        [0, 0, 0, 0, 0, 0],
        21,
        9,
        [{"a1": 1}, {"a0": 1}, {"a5": -1}, {"b14": 1}, {"a3": 1}, {"a2": 1}],
    ),
    "xbox": ([0, 0, 1, 0, 0, 1, 0, 0], 11, 4, [{"a1": 1}, {"a0": 1}, {"a5": -1}, {"a6": -1}, {"a4": 1}, {"a3": 1}]),
    "spacemouse": ([0, 0, 0, 0, 0, 0], 2, 0, [{f"a{axis}": 1} for axis in range(6)]),
}


def state(mapping="game_controller", held=True, **changes):
    rest, count, dead_man, _ = LAYOUTS[mapping]
    values = {"a": [float(value) for value in rest], "b": [int(held and index == dead_man) for index in range(count)]}
    for key, value in changes.items():
        values[key[0]][int(key[1:])] = float(value) if key[0] == "a" else value
    return values["a"], values["b"]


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


class Rig:
    """A simulated arm, its servo, `dls_teleop`, and a pad's messages."""

    def __init__(self, ros, mapping="game_controller", robot="panda", start=(), joy_timeout=5.0):
        from geometry_msgs.msg import TwistStamped
        from sensor_msgs.msg import JointState, Joy, JoyFeedback
        from std_msgs.msg import Empty

        self.ros, self.mapping, self.robot, self._type = ros, mapping, Robot.load(robot), Joy
        ros.start("dls_sim", robot=robot, rate=200.0, **({"start": list(start)} if len(start) else {}))
        # With commands that never expire, only teleop can have stopped the arm.
        servo = ros.start(
            "dls_servo",
            robot=robot,
            rate=200.0,
            command_timeout=60.0,
            state_timeout=2.0,
            following_timeout=1000.0,
            target_timeout=1000.0,
            acceleration_scale=1.0,
            diagnostics_rate=20.0,
        )
        self.teleop = ros.start(TELEOP, mapping=mapping, joy_timeout=joy_timeout)
        self.states = ros.listen(JointState, "joint_states", 1)
        self.twists = ros.listen(TwistStamped, "dls_servo/delta_twist_cmds")
        self.rumbles = ros.listen(JoyFeedback, "joy/set_feedback")
        self.takeovers = ros.listen(Empty, "operator_active")
        ros.await_log(servo)
        ros.await_log(self.teleop)
        self._joy = ros.publisher(Joy, "joy")
        ros.until(lambda: self.states)
        self.hold_for(10, held=False)

    @property
    def q(self):
        return np.array(self.states[-1].position[: len(self.robot.joint_names)])

    @property
    def pose(self):
        return self.robot.pose(self.q)

    def is_still(self):
        return not any(any(message.velocity) for message in self.states[-5:])

    def send(self, **changes):
        axes, buttons = state(self.mapping, **changes)
        self._joy.publish(self._type(axes=axes, buttons=buttons))

    def hold(self, until, **changes):
        self.send(**changes)
        self.ros.until(until, lambda: self.send(**changes))

    def hold_for(self, states, **changes):
        count = len(self.states) + states
        self.hold(lambda: len(self.states) >= count, **changes)

    def push(self, **changes):
        """The direction of the tip's motion, as a twist in the base, from rest until the dead-man's release."""
        import pinocchio as pin

        start = self.pose
        self.hold(
            lambda: np.linalg.norm((self.pose - start)[:3, 3]) + 0.3 * angle_between(self.pose, start) > 0.01, **changes
        )
        self.hold(self.is_still, **changes | {"held": False})
        end = self.pose
        motion = np.r_[(end - start)[:3, 3], 0.3 * pin.log3(end[:3, :3] @ start[:3, :3].T)]
        return motion / np.linalg.norm(motion)


@pytest.mark.parametrize("mapping", LAYOUTS)
def test_each_control_moves_the_tip_its_way_until_release(ros, mapping):
    rig = Rig(ros, mapping)
    assert not rig.twists and not rig.takeovers
    for direction, changes in zip(np.eye(6), LAYOUTS[mapping][3], strict=True):
        assert rig.push(**changes) @ direction > 0.9
    ros.until(lambda: len(rig.takeovers) == 6)

    def fell_silent():
        count = len(rig.twists)
        rig.hold_for(40, held=False, a1=1)
        return len(rig.twists) == count

    ros.until(fell_silent)
    assert rig.twists[-1] == type(rig.twists[-1])()


def test_tool_and_mixed_axes_and_home(ros):
    rig = Rig(ros)  # at home the tool's z points down
    for frame, rises in (("tool", -1), ("mixed", 1)):
        rig.hold(lambda frame=frame: f"axes: {frame}" in rig.teleop.log, held=False, b3=1)
        assert rises * rig.push(a5=-1)[2] > 0.9
        assert rig.push(a2=1)[5] < -0.9

    def away():
        return np.abs(rig.q - rig.robot.home).max()

    rig.hold(lambda: away() > 0.6, a2=1, b11=1)
    rig.hold(lambda: "hold the dead-man to go home" in rig.teleop.log and rig.is_still(), held=False, b6=1)
    rig.hold_for(5)
    before = away()
    rig.hold(lambda: away() < before - 0.002, b6=1)
    rig.hold(rig.is_still, held=False)
    assert away() > 0.01
    rig.hold(lambda: away() < 1e-3, b6=1)


def test_rumble_at_the_edge_and_the_stop_on_unplugging_and_on_a_signal(ros):
    rig = Rig(ros, robot="2r", start=(-0.25, 0.5), joy_timeout=0.7)
    rig.hold(lambda: rig.rumbles and rig.rumbles[-1].intensity > 0.9 and rig.pose[0, 3] > 1.99, a1=1)
    assert (rig.rumbles[-1].type, rig.rumbles[-1].id) == (rig.rumbles[-1].TYPE_RUMBLE, 0)
    rig.hold(lambda: rig.pose[0, 3] < 1.9 and rig.rumbles[-1].intensity == 0, a1=-1)

    ros.until(lambda: "the pad fell silent" in rig.teleop.log and rig.is_still())
    assert rig.pose[0, 3] > 1.0
    rig.hold_for(40, a1=-1)
    assert rig.is_still()
    rig.hold_for(10, held=False)
    rig.hold(lambda: not rig.is_still(), a1=-1)

    rig.teleop.terminate()
    rig.hold(lambda: rig.teleop.poll() == 0 and rig.is_still(), a1=-1)
    assert rig.pose[0, 3] > 1.0


@once
def test_taking_over_ends_the_targets_of_other_tips(ros):
    from diagnostic_msgs.msg import DiagnosticArray
    from geometry_msgs.msg import Transform, Vector3
    from sensor_msgs.msg import MultiDOFJointState

    rig, reports = Rig(ros, robot="dual_arm"), ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
    targets = ros.publisher(MultiDOFJointState, "dls_servo/tip_targets")
    far = MultiDOFJointState(joint_names=["right_tool"], transforms=[Transform(translation=Vector3(x=3.0))])

    def has_target():
        return reports and Feedback.from_message(reports[-1], "right_tool").position_error > 0

    ros.until(has_target, lambda: targets.publish(far))
    rig.hold(lambda: not has_target() and Feedback.from_message(reports[-1]).requested[0] > 0, a1=1)


@pytest.mark.parametrize("topic", ["pose_target_cmds", "delta_twist_cmds"])
def test_while_the_dead_man_is_held_only_the_operator_moves_the_arm(ros, topic):
    from diagnostic_msgs.msg import DiagnosticArray
    from rig import pose_message, twist_message

    rig, health = Rig(ros), ros.listen(DiagnosticArray, "/diagnostics", 1)
    message = twist_message(0, 0.03) if "twist" in topic else pose_message(moved(rig.pose, (0, 0.6, 0)))
    policy = ros.publisher(type(message), f"dls_servo/{topic}")
    stream = ros.node.create_timer(0.01, lambda: policy.publish(message))
    rig.hold(lambda: not rig.is_still(), held=False)
    rig.hold(lambda: rig.is_still() and health and "operator holds" in health[-1].status[0].message)
    taken = rig.pose
    rig.hold(lambda: (rig.pose - taken)[0, 3] > 0.02, a1=1)
    rig.hold(rig.is_still)
    stream.cancel()
    rig.hold_for(20)
    rig.hold_for(100, held=False)
    assert abs(rig.pose - taken)[1, 3] < 5e-4 and rig.is_still()
    stream.reset()
    rig.hold(lambda: (rig.pose - taken)[1, 3] > 0.002, held=False)


@once
def test_a_teleop_whose_twists_are_remapped_does_not_bypass_their_receiver(ros):
    from geometry_msgs.msg import TwistStamped
    from sensor_msgs.msg import Joy
    from std_msgs.msg import Bool

    teleop = ros.start(TELEOP, "-r", "dls_servo/delta_twist_cmds:=filter")
    twists, holds = ros.listen(TwistStamped, "filter"), ros.listen(Bool, "dls_servo/operator_holds")
    ros.await_log(teleop, "does not shut out other senders")
    joy, (axes, buttons) = ros.publisher(Joy, "joy"), state(a1=1)
    ros.until(lambda: ros.node.count_publishers("dls_servo/operator_holds"))
    ros.until(lambda: len(twists) > 30, lambda: joy.publish(Joy(axes=axes, buttons=buttons)))
    assert not holds


def test_a_pad_with_too_few_axes_gets_one_message(ros):
    from geometry_msgs.msg import TwistStamped
    from sensor_msgs.msg import Joy

    teleop, twists = ros.start(TELEOP, mapping="xbox"), ros.listen(TwistStamped, "dls_servo/delta_twist_cmds")
    joy, sent = ros.publisher(Joy, "joy"), []
    small = Joy(axes=[1.0, 1.0], buttons=[1] * 11)
    ros.await_log(teleop, "the pad has 2 axes and 11 buttons, but the mapping needs 8", lambda: joy.publish(small))
    ros.until(lambda: len(sent) > 20, lambda: sent.append(joy.publish(small)))
    assert not twists
    axes, buttons = state("xbox", a1=1)
    ros.until(lambda: twists, lambda: joy.publish(Joy(axes=axes, buttons=buttons)))
    assert teleop.log.count("the pad has") == 1


def test_an_unknown_mapping_ends_the_node_with_one_line(ros):
    teleop = ros.start(TELEOP, mapping="xbx")
    assert teleop.wait(60) == 2
    assert len(teleop.log.splitlines()) == 1 and "did you mean 'xbox'" in teleop.log


_RUMBLE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)


class VirtualJoystickDesc(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint16) for name in ("version", "type", "axes", "buttons", "hats", "vendor", "product", "_")),
        *((name, ctypes.c_uint32) for name in ("button_mask", "axis_mask")),
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("userdata", "update", "set_player_index")),
        ("rumble", _RUMBLE),
        *((name, ctypes.c_void_p) for name in ("rumble_triggers", "set_led", "send_effect")),
    )


class VirtualPad:
    """SDL's virtual game controller, in the copy of SDL that pygame loaded."""

    def __init__(self):
        self.sdl = ctypes.CDLL(re.search(r"/\S*/libSDL2-2\S*", Path("/proc/self/maps").read_text())[0])
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.rumbles = []
        self._callback = _RUMBLE(lambda _, low, high: self.rumbles.append(low / 0xFFFF) or 0)
        description = VirtualJoystickDesc(
            version=1, type=1, axes=6, buttons=15, name=b"Test pad", rumble=self._callback
        )
        self._index = self.sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(description))
        self._handle = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self._index))

    def set(self, axes, buttons):
        for axis, value in enumerate(axes):
            self.sdl.SDL_JoystickSetVirtualAxis(self._handle, axis, ctypes.c_int16(value))
        for button in range(15):
            self.sdl.SDL_JoystickSetVirtualButton(self._handle, button, button in buttons)

    def unplug(self):
        self.sdl.SDL_JoystickClose(self._handle)
        self.sdl.SDL_JoystickDetachVirtual(self._index)


@once
def test_the_sdl_reader_follows_a_pad_that_comes_and_goes(ros):
    pytest.importorskip("pygame")
    from sensor_msgs.msg import Joy, JoyFeedback

    from ros_dls_ik.nodes.pad import Pad

    pad, messages = Pad(ros.node, "test PAD"), ros.listen(Joy, "joy")
    feedback = ros.publisher(JoyFeedback, "joy/set_feedback")
    pad.poll()

    def reports(axes, buttons):
        ros.until(
            lambda: (
                messages
                and np.allclose(messages[-1].axes, axes, atol=1e-3)
                and list(messages[-1].buttons) == [int(index in buttons) for index in range(21)]
            ),
            pad.poll,
        )

    for _ in range(2):
        device = VirtualPad()
        # Left stick left and half down, right stick up, right trigger pressed; left shoulder and D-pad right.
        device.set([-32768, 16384, 0, -32768, -32768, 32767], {9, 14})
        reports([1, -0.5, 0, 1, 0, -1], {9, 14})
        count = len(messages)
        ros.until(lambda count=count: len(messages) > count + 2, pad.poll)  # it repeats
        feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_LED, intensity=1.0))
        feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_RUMBLE, intensity=0.5))
        ros.until(lambda device=device: any(device.rumbles), pad.poll)
        assert max(device.rumbles) == pytest.approx(0.5, abs=1e-3)
        device.unplug()
        reports([0] * 6, ())


@once
def test_the_sdl_node_runs_without_a_display_or_a_pad(ros):
    pytest.importorskip("pygame")
    node = ros.start("ros_dls_ik.nodes.pad", device_name="no such pad")
    ros.await_log(node)
    node.terminate()
    assert node.wait(30) == 0
