"""`dls_teleop` over ROS, driving a simulated arm."""

import itertools
import signal

import numpy as np
import pytest
from pad_layouts import LAYOUTS, state

from benchmarks.loop import angle_between, moved
from ros_dls_ik import Feedback, Robot

once = pytest.mark.once
TELEOP = "dls_teleop"


class Rig:
    """A simulated arm, its servo, `dls_teleop`, and a pad's messages."""

    def __init__(self, ros, mapping="game_controller", robot="panda", start=(), joy_timeout=5.0, servo=(), **teleop):
        from geometry_msgs.msg import TwistStamped
        from rig import await_free
        from sensor_msgs.msg import JointState, Joy, JoyFeedback
        from std_msgs.msg import Empty

        self.ros, self.mapping, self.robot, self._type = ros, mapping, Robot.load(robot), Joy
        self.sim = ros.start("dls_sim", robot=robot, rate=200.0, **({"start": list(start)} if len(start) else {}))
        # With commands that never expire, only teleop can have stopped the arm.
        self.servo = ros.start(
            "dls_servo",
            robot=robot,
            rate=200.0,
            command_timeout=60.0,
            target_timeout=1000.0,
            acceleration_scale=1.0,
            diagnostics_rate=20.0,
            **dict(servo),
        )
        self.teleop = ros.start(TELEOP, mapping=mapping, joy_timeout=joy_timeout, **teleop)
        self.states = ros.listen(JointState, "joint_states", 1)
        self.twists = ros.listen(TwistStamped, "dls_servo/delta_twist_cmds")
        self.rumbles = ros.listen(JoyFeedback, "joy/set_feedback")
        self.takeovers = ros.listen(Empty, "operator_active")
        ros.await_log(self.teleop)
        self._joy = ros.publisher(Joy, "joy")
        await_free(ros)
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
    rig = Rig(ros, servo={"frame_prefix": "arm/"})  # at home the tool's z points down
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
@pytest.mark.parametrize("last", [{"a1": 0.5}, {"b1": 1}], ids=["pushed", "going home"])
def test_a_six_axis_mouse_that_is_unplugged_stops_the_arm_though_its_driver_repeats(ros, last):
    start = [2.5, *Robot.load("panda").home[1:].tolist()]
    rig = Rig(ros, "spacemouse", start=start, joy_timeout=0.25, servo={"speed_scale": 0.1})
    trembling = itertools.cycle([0.002, 0.004])
    ros.run_for(2.0, lambda: rig.send(a0=next(trembling), **last))
    assert not rig.is_still() and "fell silent" not in rig.teleop.log
    ros.run_for(0.7 if "a1" in last else 1.7, lambda: rig.send(**last))
    assert rig.is_still() and "fell silent" in rig.teleop.log
    ros.run_for(0.3, lambda: rig.send(a0=0.5 + next(trembling)))  # plugged in again, with the button still down
    assert rig.is_still()
    rig.hold_for(10, held=False)
    rig.hold(lambda: not rig.is_still(), a0=0.5)


@once
@pytest.mark.parametrize("then", ["unplugged", "paused"])
def test_a_pad_whose_driver_repeats_by_a_slow_simulators_clock_is_not_silent(ros, then):
    """ROS's drivers repeat each 0.05 s of ROS time, and here that takes 0.5 s."""
    from geometry_msgs.msg import TwistStamped
    from rclpy.time import Time
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import Joy

    teleop, twists = ros.start(TELEOP, use_sim_time=True), ros.listen(TwistStamped, "dls_servo/delta_twist_cmds")
    joy, clock, (axes, buttons) = ros.publisher(Joy, "joy"), ros.publisher(Clock, "/clock"), state(a1=1)
    times = itertools.count(10**9, 2 * 10**6)
    ticking = ros.every(0.02, lambda: clock.publish(Clock(clock=Time(nanoseconds=next(times)).to_msg())))
    ros.run_for(0.1)
    repeating = ros.every(0.5, lambda: joy.publish(Joy(axes=axes, buttons=buttons)))
    ros.run_for(2.2)
    assert "fell silent" not in teleop.log and all(message.twist.linear.x > 0 for message in twists)
    repeating.cancel()
    if then == "paused":
        ticking.cancel()
    ros.run_for(0.4 if then == "paused" else 2.5)
    assert "fell silent" in teleop.log and twists[-1] == TwistStamped()


@once
@pytest.mark.parametrize(("frozen", "cause"), [("sim", "STALE_STATE"), ("servo", "pose no longer comes")])
def test_after_a_fault_a_stick_that_is_still_pushed_moves_nothing(ros, frozen, cause):
    rig = Rig(ros)
    for frame in ("tool", "mixed") if frozen == "servo" else ():
        rig.hold(lambda frame=frame: f"axes: {frame}" in rig.teleop.log, held=False, b3=1)
        rig.hold_for(10, held=False)
    rig.hold(lambda: not rig.is_still(), a1=0.3)
    getattr(rig, frozen).send_signal(signal.SIGSTOP)
    rig.hold(lambda: f"{cause}: stopping; let go of the sticks" in rig.teleop.log, a1=0.3)
    getattr(rig, frozen).send_signal(signal.SIGCONT)
    rig.hold_for(40, a1=0.3)
    sent = len(rig.twists)
    rig.hold_for(200, a1=0.3)
    assert rig.is_still() and len(rig.twists) == sent
    rig.hold_for(10)
    rig.hold(lambda: not rig.is_still(), a1=0.3)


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
    stream = ros.every(0.01, lambda: policy.publish(message))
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


def test_an_unknown_mapping_ends_the_node_with_one_line(processes):
    teleop = processes.start(TELEOP, mapping="xbx")
    assert teleop.wait(60) == 2
    assert len(teleop.log.splitlines()) == 1 and "did you mean 'xbox'" in teleop.log
