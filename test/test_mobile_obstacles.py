"""A mobile base among obstacles, bounds and contacts, and on routes."""

import numpy as np
import pytest
from driving import FORWARD, KINDS, PARKED, SLOPPY, box_at, cart, hand, least_distance, twists

from benchmarks.drive import ALLOWED, drive_to, on_wheels
from benchmarks.loop import FAULTS, moved, reported
from ros_dls_ik import Robot, Status
from ros_dls_ik.control.settings import GENTLE_SETTINGS


def test_lowering_the_acceleration_does_not_lengthen_the_bases_stop_at_a_wall():
    run, obstacles = on_wheels(cart(), 0.004), {"kerb": box_at((0.1, 9.0, 0.1), 1.5, 0, 0.06)}
    reported(run.servo).set_obstacles(obstacles)
    run.servo.command_pose(moved(hand(run), (4.0, 0, 0)))
    while run.plant.q[0] < 1.0:
        run.run(run.period)
    run.servo.configure(acceleration_scale=0.05)
    run.run(8.0)
    assert least_distance(run, obstacles) > 0.012


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
@pytest.mark.parametrize("wall", [((0.1, 9.0, 0.1), 1.0, 0, 0.06), ((0.1, 9.0, 2.0), 1.2, 0, 1.0)], ids=["low", "high"])
def test_obstacles_stay_in_the_world_and_the_base_keeps_clear_of_them(kind, settings, wall):
    run, obstacles = on_wheels(cart(kind), 0.01, SLOPPY, floor=0.0, **settings), {"wall": box_at(*wall)}
    reported(run.servo).set_obstacles(obstacles)
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(15.0)
    assert 0.012 < least_distance(run, obstacles) < 0.03 and run.plant.q[0] > 0.3 and not run.flags & FAULTS
    assert Status.COLLISION | Status.BLOCKED in run.out.status and abs(twists(run, run.run(1.0))).max() < 0.005


def test_the_arm_reaches_over_what_holds_the_base_back():
    run = on_wheels(cart(), 0.01)
    reported(run.servo).set_obstacles({"kerb": box_at((0.1, 9.0, 0.1), 1.0, 0, 0.06)})
    target = moved(hand(run), (1.15, 0, 0))
    assert drive_to(run, target)["time"] < ALLOWED and run.plant.q[0] < 0.9


def test_the_floor_and_the_box_stay_in_the_world_and_the_base_rolls_on_the_floor():
    run = on_wheels(cart(), 0.01, floor=0.0, workspace=(-1, -1, 0, 1.5, 1, 1))
    reported(run.servo).command_twist(3 * FORWARD)
    run.run(2.0)
    assert not run.flags & Status.COLLISION
    run.run(8.0)
    assert 1.45 < run.poses()[:, 0, 3].max() <= 1.5 and Status.WORKSPACE_LIMIT | Status.BLOCKED in run.out.status


@pytest.mark.parametrize("name", ["Panda, differential", "omni"])
@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
def test_a_route_takes_the_base_round_a_wall(name, settings):
    run = on_wheels(cart(name.split()[-1]), 0.01, SLOPPY, floor=0.0, **settings)
    obstacles, target = {"wall": box_at((0.1, 1.2, 2.0), 1.0, 0, 1.0)}, moved(hand(run), (2.0, 0.1, 0.1))
    reported(run.servo).set_obstacles(obstacles)
    route = run.servo.plan(target, timeout=20.0)
    run.servo.command_route(route)
    run.run(2.0 * route.times[-1] + 3.0)
    assert Status.REACHED in run.out.status and not run.flags & (FAULTS | Status.BLOCKED)
    assert run.error_to(target)[0] < 0.01 and not run.broken_limits()
    assert least_distance(run, obstacles) > 0.012
    if name != "omni":
        steps, headings = np.diff(route.positions[:, :2], axis=0), route.positions[1:, 2]
        assert abs(((steps[:, 0] + 1j * steps[:, 1]) * np.exp(-1j * headings)).imag).max() < 1e-4


def test_a_route_that_the_arm_can_make_alone_moves_no_wheel_and_a_parked_base_goes_nowhere():
    run = on_wheels(cart(), 0.01)
    target = moved(hand(run), (0.1, 0.3, -0.1))
    run.servo.command_route(run.servo.plan(target))
    run.run(4.0)
    assert run.error_to(target)[0] < 2e-4 and not twists(run).any()
    run.servo.configure(locked_joints=PARKED)
    assert "out of reach" in run.servo.plan(moved(target, (2.0, 0, 0)), timeout=20.0).reason


@pytest.mark.parametrize("command", ["twist", "pose"])
def test_the_force_limit_holds_while_the_base_drives_the_hand_into_a_wall(command):
    run, forces = on_wheels(cart(), 0.002, max_force=20.0, max_linear_speed=0.05), [0.0]
    random = np.random.default_rng(0)

    def feel(_):
        forces.append(2000.0 * max(hand(run)[0, 3] - 0.65, 0.0))
        run.servo.set_wrench(random.normal([-forces[-1], 0, 0, 0, 0, 0], 0.01))

    feel(0.0)
    run.servo.command_twist(FORWARD) if command == "twist" else run.servo.command_pose(moved(hand(run), (2.0, 0, 0)))
    run.run(12.0, feel)
    assert run.plant.q[0] > 0.1 and 15.0 < forces[-1] < 25.0 and max(forces) < 35.0 and not run.flags & FAULTS


@pytest.mark.parametrize("delay", [0.1, 0.2])
def test_a_base_that_turns_as_it_slides_along_an_obstacle_keeps_clear(delay):
    run = on_wheels(Robot.load("mobile", mobile="omni"), 0.01, {"delay": delay})
    obstacles = {"box": box_at((0.3, 0.3, 0.1), 0.65, 0.01, 0.08)}
    run.servo.set_obstacles(obstacles)
    run.servo.command_twist([0.4, -0.2, 0, 0, 0, -1])
    run.run(7.0)
    assert 0.012 < least_distance(run, obstacles) < 0.03
