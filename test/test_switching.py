"""What the servo does about its controller's joints, interface and state. On a fake clock."""

import numpy as np
import pytest
from test_faults import Bench

from ros_dls_ik import Status
from ros_dls_ik.apps.controllers import ForwardController
from ros_dls_ik.control.supervision.controller import INACTIVE, MISMATCHED, Controller, Verdict

pytestmark = pytest.mark.once
SIDEWAYS = (0, 0.1, 0, 0, 0, 0)
OFF = Verdict(INACTIVE, "controller /arm is not active")
outputs = pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])


@pytest.mark.parametrize(
    ("parameters", "output", "cause"),
    [
        ({"joints": ["b", "a"], "interface_name": "velocity"}, "velocity", ""),
        ({"joints": ["a", "b"], "command_interfaces": ["effort"]}, "trajectory", ""),
        ({"joints": ["a", "b"], "interface_name": "position"}, "velocity", "set output:=position"),
        ({"joints": ["a", "b"], "command_interfaces": ["velocity"]}, "velocity", "set output:=trajectory"),
        ({"joints": ["a", "b"], "interface_name": "effort"}, "velocity", "takes 'effort'"),
        ({"joint": "a", "interface_names": ["position", "velocity"]}, "position", "takes 'position and velocity'"),
        ({"joints": ["a", "c"], "interface_name": "velocity"}, "velocity", "lacks joint 'b'"),
        ({"joints": ["a", "finger", "b"], "interface_name": "velocity"}, "velocity", "set joints:=[a,finger,b]"),
    ],
)
def test_a_mismatch_is_named(parameters, output, cause):
    mismatch = Controller.described_by("/arm", parameters).mismatch(output, ["a", "b"])
    assert cause in mismatch and ("/arm" in mismatch) == bool(cause)


def test_a_node_that_only_has_joints_is_no_controller():
    assert Controller.described_by("/servo", {"joints": ["a"]}) is None


def switch(bench, active):
    """The servo hears of it 20 ms later."""
    bench.controller.switch(active)
    bench.run(0.02, bench.twist(SIDEWAYS))
    bench.supervisor.controller = Verdict() if active else OFF


@outputs
def test_nothing_runs_ahead_of_a_controller_that_has_yet_to_become_active(output):
    bench = Bench(output=output)
    bench.controller.switch(False)
    bench.supervisor.controller = OFF
    assert bench.run(4.0, bench.twist(SIDEWAYS)) & Status.NOT_FOLLOWING and OFF.reason in bench.log
    switch(bench, True)
    bench.run(0.5, bench.twist(SIDEWAYS))
    steps = np.abs(np.diff(bench.path, axis=0)).max(axis=1)
    assert 0.0 < steps.max() < 1.2 * steps[-1]


@outputs
@pytest.mark.parametrize("seconds", [0.5, 3.0])
def test_a_controller_that_comes_back_finds_a_stop(output, seconds):
    bench = Bench(output=output)
    if output == "velocity":
        bench.controller = ForwardController(bench.plant, output)  # it leaves its last velocity standing
    bench.run(0.5, bench.twist(SIDEWAYS))
    switch(bench, False)
    bench.is_held = True  # as another controller has the joints, which takes them elsewhere
    for _ in range(round(seconds / bench.period)):
        bench.plant.q = bench.plant.q + 0.1 * bench.period
        bench.run(bench.period, bench.twist(SIDEWAYS))
    bench.run(0.1, bench.twist(SIDEWAYS))
    bench.is_held, stood = False, bench.plant.q
    if output == "trajectory":
        bench.controller._commanded = stood
    switch(bench, True)
    bench.run(2.0, bench.twist(SIDEWAYS))
    assert np.abs(bench.plant.q - stood).max() < 0.0021 and bench.supervisor.output.is_silent
    sent = len(bench.sent)
    bench.run(0.4)
    assert len(bench.sent) == sent and not bench.run(0.1, bench.twist(SIDEWAYS)) & Status.IDLE


@pytest.mark.parametrize("is_first_bad", [True, False])
def test_no_stop_is_sent_at_a_place_that_the_readings_contradict(is_first_bad):
    bench = Bench(output="position")
    bench.controller.switch(False)
    bench.supervisor.controller, bench.report = OFF, lambda q: q * (not is_first_bad)
    bench.run(bench.period if is_first_bad else 0.5)
    bench.plant.q, bench.report = bench.plant.q + np.eye(7)[0] * 2, lambda q: q
    bench.plant.command(stood := bench.plant.q, True)
    bench.run(0.3)
    bench.controller.switch(True)
    bench.supervisor.controller = Verdict()
    bench.run(4.0)
    assert (bench.plant.q == stood).all()


@outputs
def test_a_controller_that_does_not_fit_is_sent_nothing_at_all(output):
    bench = Bench(output=output)
    bench.run(0.3, bench.twist(SIDEWAYS))
    bench.supervisor.controller, sent = Verdict(MISMATCHED, "it takes efforts"), len(bench.sent)
    assert bench.run(2.0, bench.twist(SIDEWAYS)) & Status.BAD_INPUT and "it takes efforts" in bench.log
    assert len(bench.sent) == sent and bench.beats[-1][1] is False


def test_after_the_joint_states_have_failed_the_controller_must_answer_again():
    bench = Bench(output="position")
    bench.run(0.1)
    bench.supervisor.controller, bench.report = Verdict(asked_at=bench.now), lambda q: None
    bench.run(1.0)
    bench.report = lambda q: q
    bench.run(0.5, bench.twist(SIDEWAYS))
    assert bench.supervisor.doubts_controller and not bench.sent
    bench.supervisor.controller = Verdict(asked_at=bench.now)
    bench.run(0.4)
    assert not bench.run(0.1, bench.twist(SIDEWAYS)) & Status.IDLE


@outputs
def test_a_paused_arm_stands_only_once_it_has_been_seen_to(output):
    bench = Bench(output=output)
    bench.plant._lag = 0.1
    bench.run(1.0, bench.twist(SIDEWAYS))
    bench.supervisor.pause(True)
    while not bench.supervisor.stands:
        assert bench.run(bench.period) & Status.PAUSED and bench.now < 103
    assert np.abs(bench.plant.velocity).max() < 0.02
