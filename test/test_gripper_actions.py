"""Grippers that take only actions, worked by joint commands and by the pad."""

import math

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionServer, CancelResponse
from rclpy.parameter import Parameter
from rclpy.task import Future
from rig import Rig
from sensor_msgs.msg import JointState, Joy
from std_srvs.srv import SetBool
from test_gripper import FINGER, MAPPING

pytestmark = pytest.mark.once
ACTION, STATES, SPEED = "hand/gripper_cmd", "hand/joint_states", 0.03


class Hand:
    """As ros2_control's gripper controllers: a new goal replaces the last, and a cancel holds the measured position."""

    def __init__(self, ros, action_type):
        self.position, self.setpoint, self.least, self.goals = 0.02, 0.02, 0.0, []
        self._type, self._running = action_type, []
        self._server = ActionServer(
            ros.node, action_type, ACTION, self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        self._states = ros.node.create_publisher(JointState, STATES, 1)
        ros.every(0.02, self._advance)
        ros.every(0.005, lambda: [ros._executor.spin_once(0.0) for _ in range(3)])

    async def _execute(self, handle):
        self.goals.append(handle.request.command)
        self._end_all("abort")
        self.setpoint = np.ravel(handle.request.command.position)[0]
        self._running.append((handle, ended := Future()))
        await ended
        return self._type.Result()

    def _end_all(self, how):
        while self._running:
            handle, future = self._running.pop()
            getattr(handle, how)()
            future.set_result(None)

    def _advance(self):
        if any(handle.is_cancel_requested for handle, _ in self._running):
            self.setpoint = self.position
            self._end_all("canceled")
        self.position = max(
            self.position + np.clip(self.setpoint - self.position, -0.02 * SPEED, 0.02 * SPEED), self.least
        )
        if math.isclose(self.position, self.setpoint, abs_tol=1e-9):
            self._end_all("succeed")
        self._states.publish(JointState(name=[FINGER], position=[self.position]))


def rig_with_hand(ros, **parameters):
    return Rig(ros, rate=100, gripper_actions=[f"{FINGER} {ACTION}"], more_state_topics=[STATES], **parameters)


def to(position):
    return JointState(name=[FINGER], position=[position])


def jog(speed):
    return JointState(name=[FINGER], velocity=[speed])


@pytest.mark.parametrize("kind", ["GripperCommand", "ParallelGripperCommand"])
def test_joint_commands_become_goals_and_a_stop_cancels_all_but_a_grip(ros, message_type, kind):
    hand = Hand(ros, message_type(f"control_msgs/{kind}"))
    rig = rig_with_hand(ros, gripper_effort=20.0)
    rig.until(lambda: hand.position > 0.04 - 1e-9, to(1.0), "joint_cmds")
    (goal,) = hand.goals
    if kind == "GripperCommand":
        assert (goal.position, goal.max_effort) == (0.04, 20)
    else:
        assert (goal.name, *goal.position, *goal.velocity, *goal.effort) == ([FINGER], 0.04, 0.1, 20)

    ros.run_for(0.5, lambda: rig.send(jog(-0.01), "joint_cmds"))
    ros.run_for(0.3)
    assert hand.setpoint == hand.position == pytest.approx(0.035, abs=0.001) and len(hand.goals) <= 7

    hand.least = 0.033
    rig.until(lambda: hand.setpoint < 0.02, jog(-0.02), "joint_cmds")
    ros.run_for(0.3)
    assert hand.setpoint < 0.02 and hand.position == 0.033
    hand.least = 0.0  # the object is taken away
    ros.run_for(0.3)
    assert 0.029 < hand.setpoint == hand.position and not rig.commands


def test_a_goal_ends_short_of_a_shape_until_the_finger_may_touch_it(ros, message_type):
    hand = Hand(ros, message_type("control_msgs/GripperCommand"))
    pin = {"type": "sphere", "radius": 0.005, "position": [0.307, -0.075, 0.49]}  # beside the left finger
    rig = rig_with_hand(ros, **{f"obstacles.pin.{key}": value for key, value in pin.items()})
    rig.send(to(0.04), "joint_cmds")
    rig.await_log(f"held back joint '{FINGER}', as panda_leftfinger would come too near pin")
    assert 0.025 < hand.position < 0.036 and len(hand.goals) == 1
    allowed = Parameter("allowed_contacts", value=["panda_leftfinger pin"]).to_parameter_msg()
    ros.call(SetParameters, "dls_servo/set_parameters", parameters=[allowed])
    rig.until(lambda: hand.position > 0.04 - 1e-9, to(0.04), "joint_cmds")


@pytest.mark.parametrize("ending", ["pause", "signal", "stale states"])
def test_whatever_stops_the_arm_cancels_the_goal(ros, message_type, ending):
    hand, rig = Hand(ros, message_type("control_msgs/GripperCommand")), rig_with_hand(ros)
    rig.send(to(0.0), "joint_cmds")
    rig.until(lambda: hand.position < 0.019)
    if ending == "pause":
        ros.call(SetBool, "dls_servo/pause_servo", data=True)
    elif ending == "signal":
        rig.servo.end()
    else:
        rig.report = lambda q: None
    ros.run_for(0.4)
    assert 0.012 < hand.setpoint == hand.position


def test_a_goal_for_a_gripper_that_is_not_there_is_not_kept_for_later(ros, message_type):
    action_type = message_type("control_msgs/GripperCommand")
    rig = rig_with_hand(ros)
    rig.send(to(0.0), "joint_cmds")
    rig.await_log(f"/{ACTION} is not there")
    rig.await_log("has no recent state to jog from", jog(0.01), "joint_cmds")
    hand = Hand(ros, action_type)
    ros.run_for(0.6)
    assert not hand.goals
    rig.send(to(0.0), "joint_cmds")
    rig.until(lambda: hand.goals)


def test_the_pad_works_an_action_for_as_long_as_it_is_held(ros, message_type):
    hand, file = Hand(ros, message_type("control_msgs/GripperCommand")), ros.folder / "mine.yaml"
    file.write_text(MAPPING.replace("closed: 0.0", f"closed: 0.0, action: {ACTION}, effort: 5"))
    Rig(ros, rate=100, more_state_topics=[STATES])
    teleop, joy = ros.start("dls_teleop", mapping=str(file)), ros.publisher(Joy, "joy")

    def hold(seconds, *pressed):
        message = Joy(axes=[0.0] * 8, buttons=[int(button in pressed) for button in range(11)])
        ros.run_for(seconds, lambda: joy.publish(message))

    hold(0.2, 0)
    assert not hand.goals
    hold(0.3, 4, 0)
    hold(0.3, 4)
    assert 0.025 < hand.setpoint == hand.position < 0.032
    hand.least = 0.024
    hold(0.8, 4, 1)
    hold(0.3)
    assert hand.setpoint < hand.position == 0.024
    hold(0.05, 4, 0)
    teleop.end()
    ros.run_for(0.1)
    assert 0.024 < hand.setpoint == hand.position < 0.027


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"gripper_actions": [FINGER]}, "must each be `joint action`"),
        ({"gripper_actions": ["panda_finger_joint hand"]}, f"did you mean '{FINGER}'"),
        ({"gripper_actions": ["panda_joint7 hand"]}, "has another controller already"),
        ({"gripper_actions": [f"{FINGER} hand//cmd"]}, "'hand//cmd' is not a valid name"),
        ({"more_state_topics": ["two words"]}, "more_state_topics: 'two words' is not a valid name"),
        ({"more_state_topics": [""]}, "more_state_topics: '' is not a valid name"),
    ],
)
def test_a_bad_entry_is_refused_by_name(ros, parameters, cause):
    servo = ros.start("dls_servo", robot="panda", self_collision=False, **parameters)
    assert servo.wait() == 2 and cause in servo.log
