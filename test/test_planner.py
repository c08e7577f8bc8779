"""The waypoint reader, the strategy on the library's servo, and the node over ROS."""

import dataclasses
import functools
import itertools
import re
import signal

import numpy as np
import pytest
import yaml
from damage import damaged
from hypothesis import given

from benchmarks.loop import Loop, ideal_plant, lagging_plant
from benchmarks.planner import drive, planned
from ros_dls_ik import Box, DlsError, Feedback, Robot, Servo, Status, solve_ik
from ros_dls_ik.apps.faults import FAULTS
from ros_dls_ik.apps.planner import Planner, PlannerSettings, TipTarget
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.apps.waypoints import Waypoint, read_waypoints
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.files import share_folder

once = pytest.mark.once
CONFIG = share_folder() / "config"


def write(folder, *waypoints, **top):
    file = folder / "waypoints.yaml"
    file.write_text(yaml.safe_dump({"version": 1, "waypoints": list(waypoints), **top}))
    return str(file)


def offset(*xyz, name="there", **fields):
    return Waypoint(name, np.array(xyz, dtype=float), is_offset=True, **fields)


def setup(name, waypoints, plant=ideal_plant, servo=None, **settings):
    robot = Robot.load(name)
    loop = Loop(functools.partial(Servo, **(servo or {})), robot, robot.home, plant)
    return loop, Planner(robot, waypoints, PlannerSettings(**settings))


@once
def test_reads_every_key(tmp_path):
    turned = {"name": "a", "position": [1, 2, 3], "orientation": [0, 0, 2, 2], "tip": "hand", "speed": 0.1}
    a, b, c = read_waypoints(
        write(tmp_path, turned, {"offset": [0, 0, 1], "rpy": [0, 0, np.pi / 2]}, {"offset": [0, 0, 0]}, speed=0.4)
    )
    assert (a.name, a.tip, a.speed, a.is_offset) == ("waypoint 1 ('a')", "hand", 0.1, False)
    assert (b.name, b.tip, b.speed, b.is_offset, c.rotation) == ("waypoint 2", None, 0.4, True, None)
    assert a.position.tolist() == [1, 2, 3]
    for rotation in (a.rotation, b.rotation):
        assert rotation == pytest.approx(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]))


@once
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "either `position` or `offset`"),
        ({"position": [0, 0, 0], "offset": [0, 0, 0]}, "either `position` or `offset`"),
        ({"postion": [0, 0, 0]}, "did you mean 'position'"),
        ({"position": [0, 0]}, "3 numbers"),
        ({"position": [0, True, 0]}, "must be a number"),
        ({"position": [0, float("nan"), 0]}, "got nan"),
        ({"position": [400, 0, 300]}, "from -50 to 50"),
        ({"position": [0, 0, 0], "orientation": [0, 0, 0, 0]}, "is zero"),
        ({"position": [0, 0, 0], "rpy": [180, 0, 0]}, "!degrees"),
        ({"position": [0, 0, 0], "rpy": [0, 0, 0], "orientation": [0, 0, 0, 1]}, "not both"),
        ({"position": [0, 0, 0], "speed": 0}, "speed must be from"),
        ({"position": [0, 0, 0], "tip": "foot"}, "unknown tip 'foot'"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, fields, cause):
    with pytest.raises(DlsError, match=r"waypoints.yaml.*waypoint 2 \('bad'\)") as refusal:
        read_waypoints(write(tmp_path, {"offset": [0, 0, 0]}, {"name": "bad", **fields}), ["hand"])
    assert cause in str(refusal.value)


@once
@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "version: 1"), ("version: 2", "must be the number 1"), ("version: 1\nwaypoints: []", "at least one")],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(DlsError, match=cause):
        read_waypoints(tmp_path / "file.yaml")


@once
@given(damaged(CONFIG / "waypoints_panda.yaml"))
def test_damaged_waypoints_are_usable_or_refused_in_one_line(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "damaged_waypoints.yaml"
    file.write_bytes(data)
    try:
        waypoints = read_waypoints(file)
    except DlsError as error:
        assert "\n" not in str(error) and file.name in str(error)
        return
    for waypoint in waypoints:
        assert np.isfinite(waypoint.position).all() and waypoint.position.shape == (3,) and waypoint.speed > 0
        assert waypoint.rotation is None or np.linalg.det(waypoint.rotation) == pytest.approx(1)


@once
@pytest.mark.parametrize(("name", "plant"), [("panda", lagging_plant), ("2r", ideal_plant)])
def test_the_shipped_paths_visit_the_singularity_and_return(name, plant):
    waypoints = read_waypoints(CONFIG / f"waypoints_{name}.yaml")
    servo = GENTLE_SETTINGS | {"max_linear_speed": 0.5, "max_angular_speed": 2.0, "self_collision": True}
    loop, planner = setup(name, waypoints, plant, servo, self_collision=True)
    sigma = np.array([feedback.sigma_min for feedback, _ in drive(loop, planner)])
    assert planner.is_done and list(planner.unreachable) == [waypoints[0].name]
    assert (planner.reached, planner.detoured) == (len(waypoints) - 1, 0)
    assert sigma[:300].min() < 0.02
    assert loop.error_to(loop.robot.pose(loop.robot.home))[0] < 1e-3


@once
def test_the_path_brakes_as_gently_as_the_servo_can():
    loop, planner = setup("panda", [offset(0.35, 0, 0, speed=0.5)], servo={"acceleration_scale": 0.25})
    list(drive(loop, planner))
    travel = loop.poses()[:, 0, 3] - loop.robot.pose(loop.robot.home)[0, 3]
    assert planner.reached == 1 and travel.max() < 0.355


@once
def test_the_target_waits_for_a_servo_with_a_low_speed_cap():
    loop, planner = setup("2r", [offset(-0.4, 0, 0, speed=1.0)], servo={"max_linear_speed": 0.1})
    assert max(feedback.position_error for feedback, _ in drive(loop, planner)) < 0.15
    assert (planner.reached, planner.detoured) == (1, 0)


@once
def test_a_slow_path_is_not_taken_for_a_blocked_one():
    loop, planner = setup("2r", [offset(-0.004, 0, 0, speed=0.001)], detours=0)
    list(drive(loop, planner))
    assert planner.reached == 1


@once
def test_a_route_reaches_what_the_servo_alone_does_not():
    figures = planned(seed=0, runs=2)
    assert figures["servo alone %"] < 100
    assert figures["planner %"] == 100 and figures["falsely reported"] == figures["broken"] == 0


@once
def test_passing_through_the_goal_is_no_arrival():
    loop, planner = setup("panda", [offset(0, 0.05, 0)])
    for feedback, _ in itertools.islice(drive(loop, planner), 1000):
        if feedback.position_error < 1e-3 and loop.robot.pose(loop.plant.q)[1, 3] > 0.0493:
            break
    goal = loop.robot.pose(loop.robot.home)
    goal[1, 3] += 0.05
    there, now = solve_ik(loop.robot, goal, loop.plant.q).q, round(1e9 * loop.servo.time)
    for speed, ticks, reached in ((0.1, range(1, 30), 0), (0.0, range(30, 32), 1)):
        for tick in ticks:
            planner.step(now + tick * 10**7, there, dataclasses.replace(feedback, achieved=speed * np.eye(6)[1]))
        assert planner.reached == reached


@once
def test_a_long_pause_is_not_taken_for_a_block():
    loop, planner = setup("2r", [offset(-0.2, 0, 0)], detours=0)
    list(drive(loop, planner, 0.5))
    loop.servo.core.impose(int(Status.PAUSED))
    assert all(command is None for _, command in drive(loop, planner, 2.0))
    loop.servo.core.impose(0)
    list(drive(loop, planner))
    assert planner.reached == 1


@once
def test_it_goes_round_a_wall_and_back_and_says_why_there_is_no_route_into_it(caplog):
    waypoints = [offset(0, 0.2, -0.1, name="inside"), offset(0, 0.45, -0.1, name="behind")]
    loop, planner = setup("panda", waypoints)
    planner.router.obstacles = {"wall": Box((0.5, 0.04, 0.7), (0.45, 0.2, 0.35))}
    loop.servo.set_obstacles(planner.router.obstacles)
    list(drive(loop, planner))
    assert list(planner.unreachable) == ["inside"] and (planner.reached, planner.detoured) == (1, 1)
    assert re.search("inside is unreachable: .*wall", caplog.text)
    planner.restart()
    assert any(isinstance(command, TipTarget) for _, command in drive(loop, planner))
    assert loop.plant.q == pytest.approx(loop.robot.home, abs=3e-3) and not loop.broken_limits()


@once
def test_several_tips_take_turns():
    waypoints = [offset(2, 0, 0, name="far", tip="index_tip"), offset(-0.05, 0, 0.05, tip="little_tip")]
    loop, planner = setup("arm_hand", waypoints)
    commands = [command for _, command in drive(loop, planner)]
    assert {command.tip for command in commands if isinstance(command, TipTarget)} == {"index_tip", "little_tip"}
    assert list(planner.unreachable) == ["far"] and (planner.reached, planner.detoured) == (1, 0)
    start, end = (loop.robot.pose(q, "little_tip")[:3, 3] for q in (loop.robot.home, loop.plant.q))
    assert end - start == pytest.approx([-0.05, 0, 0.05], abs=1e-3)


@once
def test_it_does_not_start_again_after_an_emergency_stop():
    class Stuck(Plant):
        def advance(self, seconds):
            pass

    loop, planner = setup("2r", [offset(-0.5, 0, 0)], Stuck, repeat=True)
    list(drive(loop, planner, 10))
    assert "NOT_FOLLOWING" in planner.failure and not planner.unreachable


@once
def test_a_joint_move_is_a_stream_before_the_arm_has_moved():
    loop, planner = setup("2r", [offset(-0.5, 0, 0)])
    *_, (feedback, _) = drive(loop, planner)
    planner.restart()
    targets = np.array([planner.step(stamp, loop.plant.q, feedback).q for stamp in (1, 2, 3)])
    assert len(np.unique(targets, axis=0)) == 3 and np.abs(targets - loop.plant.q).max() < 0.1


@once
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("when", ["before the start", "in a pause", "on the way"])
def test_it_gives_up_on_a_fault_that_has_stopped_it_and_waits_out_any_other(fault, when):
    loop, planner = setup("2r", [offset(-0.2, 0, 0)])
    list(drive(loop, planner, 0.0 if when == "before the start" else 0.3))
    pause = Status.PAUSED if when == "in a pause" else 0
    for flags in (pause, pause | fault):
        loop.servo.core.impose(int(flags))
        assert all(command is None for _, command in drive(loop, planner, 0.1 if flags else 0.0))
    loop.servo.core.impose(0)
    list(drive(loop, planner))
    assert (planner.reached, fault.name in planner.failure) == ((0, True) if when == "on the way" else (1, False))


class Rig:
    """A simulated 2R arm, its servo, and what the planner tells it."""

    def __init__(self, ros, **servo):
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import JointState, MultiDOFJointState

        self.ros, self.robot = ros, Robot.load("2r")
        self.start = self.robot.pose(self.robot.home)[:3, 3]
        self.sim = ros.start("dls_sim", robot="2r", rate=100.0)
        fast = {"speed_scale": 1.0, "acceleration_scale": 1.0, "max_linear_speed": 1.0, "diagnostics_rate": 50.0}
        self.servo = ros.start("dls_servo", robot="2r", rate=100.0, **fast | servo)
        self.states = ros.listen(JointState, "joint_states", 1)
        self.targets = ros.listen(MultiDOFJointState, "dls_servo/tip_targets")
        self.joint_commands = ros.listen(JointState, "dls_servo/joint_cmds")
        self.diagnostics = ros.listen(DiagnosticArray, "dls_servo/diagnostics")

    def plan(self, *waypoints, speed=0.5, **parameters):
        file = write(self.ros.folder, *waypoints, speed=speed)
        self.pause(True)
        planner = self.ros.start("dls_planner", waypoints=file, acceleration_scale=1.0, **parameters)
        self.ros.await_log(planner, "PAUSED")
        self.ros.run_for(0.1)
        assert "ready" not in planner.log
        self.pause(False)
        self.ros.await_log(planner, "ready")
        return planner

    def pause(self, is_paused):
        from std_srvs.srv import SetBool

        self.ros.call(SetBool, "dls_servo/pause_servo", data=is_paused)

    def finish(self, planner):
        self.ros.until(lambda: planner.poll() is not None, timeout=90.0)
        assert planner.returncode == 0 and "summary" in planner.log, planner.log
        count = len(self.states)
        self.ros.until(lambda: len(self.states) > count + 5)

    @property
    def tip(self):
        return self.robot.pose(self.states[-1].position)[:3, 3]

    @property
    def status(self):
        return Feedback.from_message(self.diagnostics[-1]).status_now


def test_it_slows_at_the_edge_reports_the_waypoint_and_finishes_the_rest(ros):
    rig = Rig(ros)
    planner = rig.plan({"name": "outside", "position": [2.6, 0, 0]}, {"name": "inside", "position": [1.7, 0.1, 0]})
    rig.finish(planner)
    assert "waypoint 1 ('outside') is unreachable" in planner.log
    assert "summary: finished; 1 reached" in planner.log and "1 unreachable: waypoint 1 ('outside')" in planner.log
    assert rig.tip == pytest.approx([1.7, 0.1, 0], abs=5e-3)
    x = np.array([target.transforms[0].translation.x for target in rig.targets])
    outward = x[: x.argmax() + 1]
    steps, at = np.diff(outward), outward[1:]
    assert 2.0 < x.max() < 2.15
    assert np.median(steps[at > 2.01]) < 0.3 * np.median(steps[(at > 1.6) & (at < 1.9)])


def test_it_takes_obstacles_from_the_servo_and_finds_a_route(ros):
    # The elbow cannot pass the post, so only the other elbow leads to the first waypoint.
    corners = "".join(f"v {x} {y} {z}\n" for x, y, z in [*np.eye(3), *-np.eye(3)])
    faces = "".join(f"f {a} {b} {c}\n" for a, b, c in itertools.product((1, 4), (2, 5), (3, 6)))
    (ros.folder / "post.obj").write_text(corners + faces)
    post = {"type": "mesh", "file": str(ros.folder / "post.obj"), "scale": 0.1, "position": [0.17, -0.98, 0.0]}
    ball = {"type": "sphere", "radius": 0.1, "position": [1.5, 0.8, 0.0]}
    rig = Rig(ros, obstacles={"post": post, "ball": ball})
    planner = rig.plan(
        {"name": "past", "position": [1.0, -1.2, 0]}, {"name": "in the post", "position": post["position"]}, speed=1.0
    )
    rig.finish(planner)
    assert "1 reached (1 after a joint move), 1 unreachable: waypoint 2" in planner.log
    assert "blocked on the way to waypoint 2" not in planner.log
    assert min(state.position[1] for state in rig.states) < -1.0


def test_it_repeats_and_yields_to_the_operator(ros):
    from geometry_msgs.msg import PoseStamped
    from std_msgs.msg import Empty

    rig = Rig(ros)
    planner = rig.plan({"offset": [-0.1, 0, 0]}, {"offset": [0, 0, 0]}, repeat=True)
    ros.until(lambda: planner.log.count("reached waypoint 1") >= 2)

    poses = ros.publisher(PoseStamped, "dls_servo/pose_target_cmds")
    ros.publisher(Empty, "operator_active").publish(Empty())
    rig.finish(planner)
    assert "summary: the operator took over" in planner.log and "0 unreachable" in planner.log
    assert not [command for command in rig.joint_commands if command.velocity]  # a stop would be the operator's too
    ros.until(lambda: rig.status & Status.IDLE)
    target = PoseStamped()
    target.pose.position.x, target.pose.position.y = 1.5, 0.2
    ros.until(lambda: np.allclose(rig.tip, [1.5, 0.2, 0], atol=1e-3), lambda: poses.publish(target))


@once
def test_a_resumable_one_waits_and_starts_again_from_its_first_posture(ros):
    from geometry_msgs.msg import PoseStamped
    from std_msgs.msg import Bool, Empty

    from ros_dls_ik.ros.handles import LATCHED

    rig = Rig(ros)
    planner = rig.plan({"offset": [-0.2, 0, 0]}, {"offset": [-0.2, 0.3, 0]}, resumable=True)
    running = ros.listen(Bool, "tour_running", LATCHED)
    ros.await_log(planner, "reached waypoint 1")
    ros.publisher(Empty, "operator_active").publish(Empty())
    ros.until(lambda: running and not running[-1].data)
    poses, target = ros.publisher(PoseStamped, "dls_servo/pose_target_cmds"), PoseStamped()
    target.pose.position.x, target.pose.position.y = 1.5, -0.3
    ros.until(lambda: np.allclose(rig.tip, [1.5, -0.3, 0], atol=1e-3), lambda: poses.publish(target))
    ros.publisher(Empty, "start_tour").publish(Empty())
    rig.finish(planner)
    assert running[-1].data and rig.tip == pytest.approx(rig.start + np.array([-0.2, 0.3, 0]), abs=5e-3)


def test_a_signal_stops_the_arm(ros):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-1.0, 0, 0]}, speed=0.02)
    ros.until(lambda: rig.targets and rig.tip[0] < rig.start[0] - 0.005)
    planner.send_signal(signal.SIGINT)
    rig.finish(planner)
    ros.until(lambda: any(command.velocity for command in rig.joint_commands))
    ros.until(lambda: rig.status & Status.IDLE)
    assert "summary: interrupted; 0 reached" in planner.log


@once
def test_a_killed_planner_stops_the_arm_short_of_its_last_target(ros):
    rig = Rig(ros, max_linear_speed=0.02)
    planner = rig.plan({"offset": [-1.0, 0, 0]})
    ros.until(lambda: rig.targets and rig.targets[-1].transforms[0].translation.x < rig.tip[0] - 0.08)
    planner.kill()
    ros.until(lambda: rig.status & Status.IDLE)
    assert rig.targets[-1].transforms[0].translation.x < rig.tip[0] - 0.04


@once
@pytest.mark.parametrize(("frozen", "cause"), [("sim", "STALE_STATE"), ("servo", "no feedback")])
def test_it_does_not_go_on_when_a_frozen_robot_or_servo_wakes(ros, frozen, cause):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-1.0, 0, 0]}, speed=0.02)
    getattr(rig, frozen).send_signal(signal.SIGSTOP)
    ros.until(lambda: planner.poll() is not None or "waiting for dls_servo/diagnostics" in planner.log)
    getattr(rig, frozen).send_signal(signal.SIGCONT)
    assert planner.wait(30) == 1 and re.search(f"summary: gave up, as .*{cause}", planner.log), planner.log


@once
@pytest.mark.parametrize(("stall_timeout", "code"), [(0.1, 1), (1.5, 0)])
def test_a_stall_of_the_host_ends_it_unless_the_servo_allows_for_that(ros, stall_timeout, code):
    rig = Rig(ros, stall_timeout=stall_timeout, state_timeout=2.0, following_timeout=60.0)
    planner = rig.plan({"offset": [-0.08, 0, 0]}, speed=0.1)
    ros.run_for(0.3)
    ros.stall(0.8)
    assert planner.wait() == code and ("gave up" in planner.log) == bool(code)


def test_a_bad_file_ends_the_node_with_one_line(processes):
    planner = processes.start(
        "dls_planner", waypoints=write(processes.folder, {"offset": [0, 0, 0]}, {"name": "cup", "offset": [1]})
    )
    assert planner.wait(60) == 2
    assert len(planner.log.splitlines()) == 1 and "waypoint 2 ('cup'): offset must be 3 numbers" in planner.log
