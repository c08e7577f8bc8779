"""All that a step tells its caller, as one array, which is quicker to copy than its parts.

It holds the figures of the arm, then the rows that have a number for each joint, then a block for each tip.
"""

from .arm import TIPS, Arm
from .maths.spatial import store, triple
from .mobile.plane import YAW, turned
from .mobile.wheels import next_place
from .runtime.compiler import kernel
from .runtime.struct import Floats
from .status import BLOCKED, REACHED

STATUS, COMMAND, SIGMA_MIN, DAMPING, DISTANCE, LAG, BASE_LAG, BASE_TWIST = range(8)
FIGURES = BASE_TWIST + 3
VELOCITY, POSITION, AT_LIMIT, STUCK, ROWS = range(5)
REQUESTED, SENT, ACHIEVED, RESIDUAL, POSE_ERROR, POSE, WRENCH, BLOCK = (
    2,
    8,
    14,
    20,
    26,
    32,
    48,
    54,
)  # after a tip's STATUS and COMMAND


@kernel
def _write(record: Floats, start: int, values: Floats) -> None:
    for index in range(len(values)):
        record[start + index] = values[index]


@kernel
def write_record(arm: Arm) -> None:
    record, count = arm.record, len(arm.joints.solved)
    record[STATUS], record[COMMAND] = arm.status, arm.answered
    record[SIGMA_MIN], record[DAMPING] = arm.sigma_min, arm.damping
    record[DISTANCE], record[LAG] = arm.contacts.distance, arm.state.lag
    for joint in range(count):
        record[FIGURES + VELOCITY * count + joint] = arm.joints.velocity[joint]
        record[FIGURES + POSITION * count + joint] = arm.estimator.setpoint.position[joint]
        record[FIGURES + AT_LIMIT * count + joint] = arm.joints.at_limit[joint]
        record[FIGURES + STUCK * count + joint] = arm.estimator.following.culprits[joint]
    if arm.is_mobile:
        wheels = arm.bases[0].wheels
        record[BASE_LAG] = wheels.state.lag
        _write(record, BASE_TWIST, wheels.joints.velocity)
        store(record, FIGURES + VELOCITY * count, turned(wheels.reading[YAW], triple(wheels.joints.velocity, 0)))
        store(record, FIGURES + POSITION * count, next_place(wheels))
    for index in range(arm.tip_count):
        tip, start = arm.tips[index], FIGURES + ROWS * count + BLOCK * index
        record[start + STATUS] = arm.status & ~(BLOCKED | REACHED) | tip.status if arm.mode == TIPS else arm.status
        record[start + COMMAND] = tip.answered
        _write(record, start + REQUESTED, tip.requested)
        _write(record, start + SENT, tip.sent)
        _write(record, start + ACHIEVED, tip.achieved)
        _write(record, start + RESIDUAL, tip.residual)
        _write(record, start + POSE_ERROR, tip.pose_error)
        _write(record, start + WRENCH, tip.touch.sensor.wrench)
        for row in range(4):
            _write(record, start + POSE + 4 * row, tip.pose[row])
