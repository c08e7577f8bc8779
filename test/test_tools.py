"""Tool points, and the tool's own axes."""

from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from benchmarks import jobs
from benchmarks.late import late_plant
from benchmarks.loop import Loop, angle_between, ideal_plant, moved, near_home, unit_vector
from benchmarks.robots import panda
from ros_dls_ik import DlsError, Robot, Servo, Status, solve_ik
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.poses import pose_from_rpy

OFFSET = [0.05, -0.02, 0.15, 0.3, -0.4, 1.0]
TOOL = pose_from_rpy(OFFSET[:3], OFFSET[3:])
ARM6 = Path(__file__).with_name("arm6.urdf")
HOME = [0, -1.57, 1.57, -1.57, -1.57, 0]
NO_SPIN = ["x", "y", "z", "rx", "ry"]
PERIOD = 0.004


def loop(robot, q=None, **settings):
    q = robot.home if q is None else q
    return Loop(lambda robot: Servo(robot, PERIOD, **GENTLE_SETTINGS | settings), robot, q, period=PERIOD)


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))


def test_a_tool_offset_acts_as_a_link_in_the_urdf_would():
    xyz, rpy = (" ".join(map(str, part)) for part in (OFFSET[:3], OFFSET[3:]))
    link = f'<link name="drill"/><joint name="d" type="fixed"><origin xyz="{xyz}" rpy="{rpy}"/>'
    link += '<parent link="tool0"/><child link="drill"/></joint></robot>'
    edited = Robot.load(ARM6.read_text().replace("</robot>", link), tip="drill", home=HOME)
    runs = loop(Robot.load(ARM6, home=HOME), tool_offset=OFFSET), loop(edited)
    target = moved(edited.pose(HOME), (0.1, 0.1, -0.1, 0.3, 0, 0.2))
    for run in runs:
        run.servo.command_twist([0.1, 0, 0.5, 0, 2.0, 0])  # beyond both caps
        run.run(0.5)
        run.servo.command_pose(target)
        run.run(0.6)
    assert_allclose(runs[0].positions, runs[1].positions, atol=1e-9)
    for name in ("pose", "pose_error", "achieved", "residual", "sigma_min"):
        assert_allclose(getattr(runs[0].out, name), getattr(runs[1].out, name), atol=1e-8)
    solution = solve_ik(runs[0].robot, target, tool_offset=OFFSET)
    assert solution.converged and np.abs(edited.pose(solution.q) - target).max() < 1e-4


@pytest.mark.parametrize("plant", [ideal_plant, late_plant])
def test_the_tool_point_stays_in_place_while_the_tool_turns(plant):
    figures = jobs.turning(panda(), plant, seed=7, runs=8)
    assert max(figures["twist: drift mm"], figures["pose: drift mm"]) < 0.5 and figures["median turn %"] > 90
    assert (figures["faults"], figures["broken"]) == (0, 0)


@pytest.mark.parametrize("command", ["pose", "position", "twist"])
def test_changing_the_tool_moves_nothing_and_later_commands_mean_the_new_point(command):
    run, start = loop(panda()), panda().pose(panda().home)
    if command == "twist":
        run.servo.command_twist([0, 0.05, 0, 0, 0, 0])
    else:
        run.servo.command_pose(start if command == "pose" else start[:3, 3])
    run.run(0.2)
    run.servo.configure(tool_offset=OFFSET)
    run.run(0.8)
    assert_allclose(run.robot.pose(run.plant.q), moved(start, (0, 0.05 * (command == "twist"), 0)), atol=2e-3)
    run.servo.command_pose(start)
    run.run(4.0)
    assert_allclose(run.robot.pose(run.plant.q) @ TOOL, start, atol=1e-3)
    assert Status.REACHED in run.out.status and run.broken_limits() == []


def test_changing_the_tool_ends_a_timed_path():
    run, start = loop(panda()), panda().pose(panda().home)
    run.servo.command_trajectory([0.0, 2.0], [start, moved(start, (0, 0.2, 0))])
    run.run(0.5)
    run.servo.configure(tool_offset=OFFSET)
    run.run(1.0)
    assert Status.IDLE in run.out.status and run.error_to(start)[0] < 0.07


@pytest.mark.parametrize("frame", ["tool", "base"])
def test_with_a_free_spin_the_axis_is_aimed_whatever_the_targets_spin(frame):
    robot, random = Robot.load(ARM6, home=HOME), np.random.default_rng(7)
    for spin in (0.0, 1.5, 3.1, np.pi):
        run, turn = loop(robot, axes=NO_SPIN, axes_frame=frame), pose_from_rpy((0, 0, 0), (0, 0, spin))
        target = robot.pose(near_home(robot, random, 0.4))
        target[:3, :3] = (target @ turn if frame == "tool" else turn @ target)[:3, :3]
        run.servo.command_pose(target)
        run.run(4.0)
        solution = solve_ik(robot, target, axes=NO_SPIN, axes_frame=frame, restarts=False)
        for end in (robot.pose(run.plant.q), robot.pose(solution.q)):
            # The tool's z axis in the base, or the base's z axis in the tool.
            aimed = [pose[:3, 2] if frame == "tool" else pose[2, :3] for pose in (end, target)]
            assert degrees_between(*aimed) < 0.06 and np.linalg.norm((end - target)[:3, 3]) < 1e-4
        assert Status.REACHED in run.out.status and np.abs(run.plant.q - robot.home).max() < 1.2


@pytest.mark.parametrize("frame", ["tool", "base"])
@pytest.mark.parametrize("sent_as", ["stream", "path"])
def test_a_moving_target_is_followed_whatever_its_spin(frame, sent_as):
    run, start = loop(panda(), axes=NO_SPIN, axes_frame=frame), panda().pose(panda().home)

    def wanted(time):
        return moved(start, (1 - np.cos(1.5 * time)) * np.array([0.03, 0.05, 0, 0.15, 0.1, 0]))

    def spun(time):
        pose, turn = wanted(time), pin.exp3(np.array([0, 0, 3.0 + 0.3 * time]))
        pose[:3, :3] = pose[:3, :3] @ turn if frame == "tool" else turn @ pose[:3, :3]
        return pose

    if sent_as == "path":
        run.servo.command_trajectory(times := np.arange(0.0, 3.0, 0.05), [spun(time) for time in times])
    run.run(1.2, (lambda time: run.servo.command_pose(spun(time))) if sent_as == "stream" else None)
    end, due = run.robot.pose(run.plant.q), wanted(1.2)
    aimed = [pose[:3, 2] if frame == "tool" else pose[2, :3] for pose in (end, due)]
    assert degrees_between(*aimed) < 0.3 and np.linalg.norm((end - due)[:3, 3]) < 0.002


def test_the_tools_own_axes_mask_a_twist_and_its_residual():
    q = near_home(panda(), np.random.default_rng(7), 0.5)
    run, start = loop(panda(), q, axes=["z", "rx", "ry", "rz"], axes_frame="tool"), panda().pose(q)
    run.servo.command_twist([0.2, 0.2, 0.05, 0, 0, 0], frame="panda_hand_tcp")
    run.run(1.0)
    end = run.robot.pose(run.plant.q)
    assert (end - start)[:3, 3] @ start[:3, 2] == pytest.approx(0.049, abs=2e-3) and angle_between(end, start) < 1e-3
    assert_allclose(run.out.requested[:3], 0.05 * end[:3, 2], atol=1e-4)
    assert np.abs(run.out.residual).max() < 1e-3


def test_axis_weights_are_the_tools_own():
    """Out of reach, the error that is left lies along the axis that counts least."""
    robot, errors = Robot.load("2r"), []
    for weights in ([1, 0.01, 1, 1, 1, 1], [0.01, 1, 1, 1, 1, 1]):
        run = loop(
            robot, [0.8, 0.3], axes=["x", "y"], axes_frame="tool", axis_weights=weights, locked_joints=["joint2"]
        )
        run.servo.command_pose(target := robot.pose([0.8, 0.3])[:3, 3] * 1.02)
        run.run(3.0)
        end = robot.pose(run.plant.q)
        errors.append(np.abs((target - end[:3, 3]) @ end[:3, :2]))
    assert errors[0][1] > 0.01 and errors[1][1] < 1e-3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tool_offset": [0, 0, 0.1]}, "must have 6 entries"),
        ({"tool_offset": [0, 0, np.nan, 0, 0, 0]}, "tool_offset must be from"),
        ({"axes_frame": "world"}, "Valid: base, tool"),
    ],
)
def test_a_refused_change_leaves_the_old_one_in_force(change, cause):
    servo = Servo(panda(), tool_offset=OFFSET)
    with pytest.raises(DlsError, match=cause):
        servo.configure(**change)
    with pytest.raises(DlsError, match=cause):
        solve_ik(panda(), unit_vector(np.random.default_rng(0)), **change)
    assert_allclose(servo.step(panda().home).pose, panda().pose(panda().home) @ TOOL, atol=1e-12)
