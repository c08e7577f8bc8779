"""Goals, previews and the way home in the supervisor, on a fake clock."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import moved
from benchmarks.supervised import Supervised
from ros_dls_ik import Box, Robot, Sphere, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.supervision.summary import Summary
from ros_dls_ik.model.poses import quaternion_of, rigid

OUTCOMES = Status.IDLE | Status.REACHED | Status.BLOCKED
ASIDE = (0.1, 0.45, -0.1)


def values_of(pose):
    return [*pose[:3, 3], *quaternion_of(pose)]


def at(*position):
    return moved(np.eye(4), position)


class Bench(Supervised):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.shown, self.reports = [], []
        self.routes.show = lambda stamp, poses: self.shown.append((stamp, poses))
        self._summary = Summary(self.servo, self.orders.stamps, self.routes)
        self.run(0.05)
        self.start = self.place()
        self.target = moved(self.start, ASIDE)

    def place(self, q=None):
        return self.robot.pose(self.plant.q if q is None else q, self.tip)

    def goal(self, target=None, frame=""):
        def command():
            self.orders.stamp = self.stamped = self.stamp()
            self.routes.go_to(values_of(self.target if target is None else target), frame)

        return command

    def step(self, *commands):
        self.run(self.period, *commands)
        self._summary.add_step()
        self.reports.append(self._summary.take()[0])

    def until(self, condition, seconds=30.0):
        end = self.now + seconds
        while not condition():
            assert self.now < end, self.log
            self.step()

    def finish(self, *commands):
        self.reports.clear()
        self.step(*commands)
        self.until(lambda: Status.IDLE in self.reports[-1].status_now)
        return self.reports[-1]

    def hold_searches(self):
        self.plan = lambda: None

    def assert_stays(self):
        self.plan = self.routes.searcher.work
        self.run(1.0)
        q = self.plant.q.copy()
        self.run(6.0)
        assert np.array_equal(self.plant.q, q) and Status.REACHED not in self.status

    def put_wall(self):
        self.servo.set_obstacles({"wall": Box((0.25, 0.02, 0.3), at(0.42, 0.22, 0.35))})


@pytest.mark.parametrize("output", ["velocity", "position"])
def test_a_goal_goes_round_what_blocks_a_target_and_says_nothing_early(output):
    bench = Bench(output=output)
    bench.put_wall()
    assert Status.BLOCKED in bench.finish(bench.pose(bench.target)).status_now and not bench.shown
    last = bench.finish(bench.goal())
    assert last.status_now & OUTCOMES == Status.IDLE | Status.REACHED and last.route == "reached"
    assert_allclose(bench.place(), bench.target, atol=2e-3)
    assert not any(report.status & OUTCOMES for report in bench.reports[:-1])
    assert {report.route for report in bench.reports[:-1]} == {"planning", "following"}
    assert {(report.command, report.command_stamp) for report in bench.reports} == {(last.command, bench.stamped)}
    assert bench.reports[0].position_error > 0.1 and last.position_error < 1e-3
    ((stamp, poses),) = bench.shown
    assert stamp == bench.stamped
    assert_allclose(rigid(poses[-1, :3], poses[-1, 3:]), bench.target, atol=2e-3)


def test_a_goal_in_a_link_is_where_that_stood_and_is_for_the_tool_point():
    bench = Bench(tool_offset=[0, 0, 0.1, 0, 0, 0])
    bench.finish(bench.goal(at(0.05, 0, 0.1), bench.tip))
    assert_allclose(bench.place(), bench.start @ at(0.05, 0, 0), atol=2e-3)
    assert_allclose(bench.shown[0][1][0, :3], (bench.start @ at(0, 0, 0.1))[:3, 3], atol=1e-3)


@pytest.mark.parametrize("late", [{}, {"delay": 0.05, "lag": 0.03}])
def test_a_moving_arm_comes_to_rest_before_it_plans(late):
    bench = Bench(plant=Plant(Robot.load("panda").home, **late))
    bench.run(1.0, lambda: bench.orders.twist(bench.tip, (0, -0.25, 0, 0, 0, 0)))
    speeds, work = [], bench.plan
    bench.plan = lambda: (speeds.append(np.abs(bench.sent[-1]).max()), work())
    assert Status.REACHED in bench.finish(bench.goal()).status_now
    assert len(speeds) == 1 and speeds[0] < 1e-3


def test_with_no_route_the_arm_stays_and_the_reason_is_given():
    bench = Bench()
    assert Status.REACHED in bench.finish(bench.goal(bench.start)).status_now
    bench.servo.set_obstacles({"vase": Sphere(0.05, bench.target)})
    last = bench.finish(bench.goal())
    assert Status.BLOCKED in last.status_now and not any(Status.REACHED in each.status for each in bench.reports)
    assert last.route.startswith("failed: ") and "vase" in last.route and "vase" in bench.log
    assert len(bench.shown[-1][1]) == 0 and last.position_error > 0.4
    bench.servo.set_obstacles({})
    bench.assert_stays()


def test_a_blocked_route_is_planned_again():
    bench = Bench()
    bench.step(bench.goal())
    bench.until(lambda: bench.shown)
    bench.put_wall()
    assert Status.REACHED in bench.finish().status_now and len(bench.shown) == 2
    assert not any(report.status & OUTCOMES for report in bench.reports[:-1])


def test_a_goal_that_is_blocked_again_and_again_is_given_up():
    bench = Bench()
    bench.step(bench.goal())
    for routes in range(1, 5):  # the wall is gone whenever the servo plans
        bench.until(lambda routes=routes: len(bench.shown) == routes)
        bench.put_wall()
        bench.until(lambda: bench.routes.outcome != "following")
        bench.servo.set_obstacles({})
    last = bench.finish()
    assert Status.BLOCKED in last.status_now and "4 routes" in last.route and "wall" in bench.log
    bench.assert_stays()


def test_a_route_that_comes_late_is_not_followed():
    bench = Bench()
    bench.hold_searches()
    last = bench.finish(bench.goal())
    assert Status.BLOCKED in last.status_now and "within 5 s" in last.route
    bench.assert_stays()


def blink(bench):
    bench.report = lambda q: None
    bench.run(0.15)
    bench.report = lambda q: q


ENDS = {
    "stop": lambda bench: bench.step(lambda: bench.orders.joints([], (), [0.0] * 7)),
    "twist": lambda bench: bench.step(lambda: bench.orders.twist(bench.tip, (0.01, 0, 0, 0, 0, 0))),
    "refusal": lambda bench: bench.step(lambda: bench.orders.twist(bench.tip, (math.nan,) * 6)),
    "pause": lambda bench: (bench.supervisor.pause(True), bench.supervisor.pause(False)),
    "dead-man": lambda bench: bench.orders.dead_man.hear(True, bench.now),
    "lost states": blink,
    "stall": lambda bench: setattr(bench, "now", bench.now + 0.3),
}


@pytest.mark.parametrize("stage", ["planning", "planned", "following"])
@pytest.mark.parametrize("end", ENDS)
def test_anything_else_ends_a_goal_for_good(end, stage):
    bench = Bench()
    bench.hold_searches()
    bench.run(0.05, bench.goal(), every=math.inf)
    if stage != "planning":
        bench.routes.searcher.work()
    if stage == "following":
        bench.run(0.3)
    ENDS[end](bench)
    bench.assert_stays()
    assert bench.routes.outcome.startswith("ended: ") and Status.IDLE in bench.status and len(bench.shown) == 1
    assert np.linalg.norm(bench.place()[:3, 3] - bench.target[:3, 3]) > 0.3


def test_a_repeated_goal_goes_on_but_is_held_after_a_fault():
    once, repeated, faulted = Bench(), Bench(), Bench()
    once.run(1.0, once.goal(), every=math.inf)
    repeated.run(1.0, repeated.goal(), lambda: repeated.orders.wrench(repeated.tip, (0.0,) * 6), every=0.1)
    assert_allclose(repeated.plant.q, once.plant.q, atol=1e-6)
    assert repeated.finish().command_stamp == repeated.stamped == repeated.shown[-1][0]

    faulted.run(0.3, faulted.goal(), every=0.1)
    faulted.report = lambda q: None
    faulted.run(1.0, faulted.goal(), every=0.1)
    faulted.report, q = (lambda q: q), faulted.plant.q.copy()
    faulted.run(3.0, faulted.goal(), every=0.1)
    assert np.array_equal(faulted.plant.q, q) and "until their sender stops" in faulted.log


def test_a_new_goal_replaces_one_that_is_being_planned():
    bench = Bench()
    bench.hold_searches()
    bench.run(0.05, bench.goal(), every=math.inf)
    bench.plan, other = bench.routes.searcher.work, moved(bench.start, (0, -0.1, 0))
    assert Status.REACHED in bench.finish(bench.goal(other)).status_now
    assert_allclose(bench.place(), other, atol=2e-3)
    assert max(bench.place(q)[1, 3] for q in bench.path) < 1e-3


def test_home_takes_a_route():
    bench = Bench()
    bench.finish(bench.goal())
    bench.put_wall()
    assert bench.supervisor.go_home() == "" and Status.REACHED in bench.finish().status_now
    assert_allclose(bench.plant.q, bench.robot.home, atol=1e-3)


def test_a_home_on_a_limit_is_approached_but_not_reached():
    panda = Robot.load("panda")
    bench = Bench(Robot.load("panda", home=[*panda.home[:6], panda.limits.upper[6]]), plant=Plant(panda.home))
    assert bench.supervisor.go_home() == "" and bench.finish().status_now & OUTCOMES == Status.IDLE | Status.BLOCKED
    assert "limit_margin" in bench.log and bench.plant.q[6] > panda.limits.upper[6] - 0.1


def test_the_other_joints_go_home_though_one_is_locked():
    home = Robot.load("panda").home
    bench = Bench(plant=Plant(home + 0.2), locked_joints=["panda_joint1"])
    assert bench.supervisor.go_home() == "" and bench.finish().status_now & OUTCOMES == Status.IDLE | Status.BLOCKED
    assert_allclose(bench.plant.q - home, [0.2, 0, 0, 0, 0, 0, 0], atol=1e-3)
    assert "locked" in bench.log


def test_a_goal_is_for_the_first_tip_and_does_not_open_a_grip():
    bench = Bench("dual_arm")
    right = bench.robot.tips[1]
    before, target = bench.robot.pose(bench.plant.q, right), moved(bench.start, (0, 0, 0.1))
    assert Status.REACHED in bench.finish(bench.goal(target)).status_now
    assert_allclose([bench.place(), bench.robot.pose(bench.plant.q, right)], [target, before], atol=2e-3)
    grip = values_of(np.linalg.inv(bench.place()) @ before)
    bench.step(lambda: bench.orders.relative_pose(right, grip, bench.tip))
    bench.run(1.0, bench.goal(bench.start), every=math.inf)
    assert right in bench.servo.core.grips() and "grip" in bench.log
    assert_allclose(bench.place(), target, atol=2e-3)


@pytest.mark.parametrize(
    ("shift", "frame", "outcome"), [(ASIDE, "", "found"), ((3, 0, 0), "", "reach"), (ASIDE, "moon", "moon")]
)
def test_a_preview_disturbs_nothing(shift, frame, outcome):
    plain, bench = Bench(), Bench()
    for each in (plain, bench):
        each.run(0.2, each.pose(moved(each.start, (0, -0.2, 0))), every=math.inf)
    bench.routes.preview(values_of(moved(bench.start, shift)), frame, stamp := bench.stamp())
    assert plain.run(2.0) == bench.run(2.0) and np.array_equal(plain.path, bench.path)
    bench.routes.show_preview()
    assert outcome in bench.routes.outcome and not bench.routes.is_busy
    assert [(when, len(poses) > 0) for when, poses in bench.shown] == [(stamp, outcome == "found")]


def test_a_goal_does_not_wait_for_a_preview():
    bench = Bench()
    bench.routes.preview(values_of(bench.target), "", 0)
    assert Status.REACHED in bench.finish(bench.goal()).status_now
    assert [len(poses) > 0 for _, poses in bench.shown] == [False, True]


def shown_bench():
    """Also returns a command that repeats the preview."""
    bench = Bench()
    request = values_of(bench.target), "", bench.stamp()
    assert not bench.routes.hear_repeat(*request)
    bench.routes.preview(*request)
    bench.step()
    bench.routes.show_preview()
    return bench, lambda: bench.routes.hear_repeat(*request)


def test_a_goal_takes_the_route_that_was_shown():
    bench = Bench()
    bench.put_wall()
    bench.routes.preview(values_of(bench.target), "", bench.stamp())
    bench.step()
    bench.routes.show_preview()
    bench.servo.set_obstacles({})  # a new search would go straight
    assert Status.REACHED in bench.finish(bench.goal()).status_now
    assert np.array_equal(bench.shown[0][1], bench.shown[-1][1])


@pytest.mark.parametrize("cause", ["blocked", "refused"])
def test_a_goal_plans_no_other_route_than_the_one_that_was_shown(cause):
    bench, _ = shown_bench()
    if cause == "blocked":
        bench.put_wall()
    else:
        bench.finish(bench.pose(moved(bench.start, (0, -0.1, 0))))
    last = bench.finish(bench.goal())
    assert Status.BLOCKED in last.status_now and f"the route that was shown is {cause}" in last.route
    assert all(np.array_equal(poses, bench.shown[0][1]) for _, poses in bench.shown[:-1])
    bench.assert_stays()
    assert Status.REACHED in bench.finish(bench.goal()).status_now


@pytest.mark.parametrize("watched_for", [0.0, 0.7, 8.0])
def test_a_goal_whose_preview_was_repeated_lasts_only_while_it_is(watched_for):
    bench, repeat = shown_bench()
    bench.step(repeat, bench.goal())
    if watched_for:
        bench.run(watched_for, repeat, every=0.1)
    bench.run(0.55)
    if watched_for == 8.0:
        assert bench.routes.outcome == "reached"
        return
    assert bench.routes.outcome == "failed: its preview is no longer repeated" and "repeated" in bench.log
    bench.run(1.0, repeat, every=0.1)  # its sender wakes
    bench.assert_stays()
    assert np.linalg.norm(bench.place()[:3, 3] - bench.target[:3, 3]) > 0.1
    assert Status.REACHED in bench.finish(bench.goal()).status_now


def test_a_watched_goal_does_not_plan_when_another_preview_has_come_between():
    bench, repeat = shown_bench()
    bench.routes.preview(values_of(bench.start), "", bench.stamp())
    bench.step(repeat)
    bench.routes.show_preview()
    assert Status.BLOCKED in bench.finish(bench.goal()).status_now
    assert_allclose(bench.place(), bench.start, atol=1e-6)
