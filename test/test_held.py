"""When a setpoint is believed to be the controller's, on a fake clock."""

import numpy as np
import pytest

from ros_dls_ik.control.supervision.held import ReportedSetpoint, StillJoints

pytestmark = pytest.mark.once
SAG = np.array([0.0, 0.02, -0.01])


@pytest.mark.parametrize(
    ("reference", "feedback", "age", "is_believed"),
    [
        (SAG, 0.001, 0.1, True),
        (SAG, 0.0, 0.3, False),
        (SAG, 0.01, 0.0, False),
        (SAG, np.nan, 0.0, False),
        (6 * SAG, 0.0, 0.0, False),
        (SAG * np.nan, 0.0, 0.0, False),
    ],
)
def test_a_report_must_be_fresh_near_and_of_this_posture(reference, feedback, age, is_believed):
    setpoint = ReportedSetpoint()
    setpoint.hear(reference, np.full(3, feedback), 5.0)
    assert setpoint.held(5.0 + age, np.zeros(3)) is (reference if is_believed else None)


def test_joints_off_the_chain_keep_their_setpoints_unless_they_were_moved():
    joints = StillJoints(3)
    joints.read(np.zeros(3))
    assert joints.resume(np.full(3, 0.02)).tolist() == [0.02] * 3
    for _ in range(2):
        joints.read(np.array([-0.01, -0.01, -0.05]))  # the last did not follow
    joints.note_place()
    for reading in ([-0.01, -0.02, -0.05], [-0.01, -0.02, -0.05], [0.03, 0.03, 0.03]):  # the newest is a bad one
        joints.read(np.array(reading))
    assert joints.resume(None).tolist() == [0.02, -0.02, -0.05]
