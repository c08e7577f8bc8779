"""Where the joints are, given measurements that may be slow, late or noisy, and whether they do as told.

    reckoned = the last reading that changed + the travel sent since
    d(estimate)/dt = the velocity sent + bandwidth * (reckoned - estimate)

On an ideal plant both are the measurement.
"""

from .joints import Joints, offset_to
from .maths.linear import all_finite, copy, dot, fill, norm
from .runtime.compiler import kernel
from .runtime.struct import PerJoint, Struct, struct

_BANDWIDTH = 40.0  # 1/s at which the estimate follows the measurement
_PATIENCE = 0.25  # s of motion for which an unchanged reading is taken to be an old one
_JUMP = 0.1  # rad or m, beyond what the joint could have travelled
_UNSEEN = 0.15  # s that the caller may have stalled between two steps
_AVERAGING = 0.1  # s over which slip is averaged, so that slow readings even out
_MEMORY = 0.5  # s for which a fast command excuses a lagging joint
_SLIP_SHARE = 0.7  # of the commanded speed that must be missed; a speed override of 30% passes
_SLIP_FLOOR = 0.02  # rad/s; a steady bias below this is no fault
_STEADY = 0.7  # share of its speed that a stopped arm must keep up to count as running on; a late one slows faster


@struct
class Observer(Struct):
    measured: PerJoint
    previous: PerJoint
    age: PerJoint  # s of motion since the reading last changed
    reckoned: PerJoint  # the last reading plus the motion sent since
    estimate: PerJoint
    slip: PerJoint  # mean of commanded less measured speed
    commanded_speed: float
    slipping_for: float
    started: bool
    refused: bool  # the last measurement was not finite, or jumped
    readings_move: bool  # until they do, the caller's q is taken as it is
    exact: bool  # estimate == measured

    # From a stop until the arm is seen to stand still. After that, others may move it.
    is_settling: bool
    runs_on: bool
    settling_for: float  # s into the present window
    window_start: PerJoint
    last_travel: PerJoint  # over the window before


@kernel
def is_sane(observer: Observer) -> bool:
    return all_finite(observer.measured) and norm(observer.measured) < 1e9


@kernel
def restart(observer: Observer) -> None:
    """Believe the measurement, and forget the past."""
    copy(observer.previous, observer.measured)
    copy(observer.reckoned, observer.measured)
    copy(observer.estimate, observer.measured)
    fill(observer.age, 0.0)
    fill(observer.slip, 0.0)
    observer.commanded_speed = observer.slipping_for = 0.0
    observer.started = observer.exact = True


@kernel
def coast(observer: Observer, joints: Joints) -> None:
    """Go on without a measurement."""
    for joint in range(len(observer.estimate)):
        observer.reckoned[joint] += joints.velocity[joint] * joints.timing.elapsed
        observer.estimate[joint] += joints.velocity[joint] * joints.timing.elapsed
        observer.age[joint] += joints.timing.elapsed
    copy(observer.measured, observer.estimate)
    observer.exact = True


@kernel
def update(observer: Observer, joints: Joints) -> bool:
    """Take in `measured`. False if it jumped further than the joints can have moved."""
    period, exact = joints.timing.elapsed, True
    follow, average = min(1.0, _BANDWIDTH * period), min(1.0, period / _AVERAGING)
    for joint in range(len(observer.measured)):
        reading, speed = observer.measured[joint], joints.velocity[joint]
        moved = offset_to(joints, joint, reading, observer.previous[joint])
        reckoned = observer.reckoned[joint] + speed * period
        estimate = observer.estimate[joint] + speed * period
        if moved != 0.0:
            reach = joints.max_speed[joint] * (observer.age[joint] + period) + _UNSEEN * abs(speed)
            if abs(moved) > _JUMP + reach:
                return False
            observer.readings_move = True
            observer.age[joint] = 0.0
        elif speed != 0.0:
            observer.age[joint] = min(observer.age[joint] + period, _PATIENCE)
        if not observer.readings_move:
            reckoned = estimate = reading
        elif moved != 0.0 or observer.age[joint] >= _PATIENCE:
            reckoned = reading
        gap = offset_to(joints, joint, reckoned, estimate)
        estimate = reckoned if abs(gap) < 1e-12 else reckoned - (1.0 - follow) * gap
        exact &= estimate == reading
        observer.previous[joint], observer.reckoned[joint], observer.estimate[joint] = (
            reading,
            reckoned,
            estimate,
        )
        observer.slip[joint] += average * (speed - moved / period - observer.slip[joint])
    observer.exact = exact

    commanded = norm(joints.velocity)
    rising = commanded > observer.commanded_speed
    observer.commanded_speed += (commanded - observer.commanded_speed) * (average if rising else period / _MEMORY)
    slipping = norm(observer.slip) > max(_SLIP_FLOOR, _SLIP_SHARE * observer.commanded_speed)
    observer.slipping_for = observer.slipping_for + period if slipping else 0.0
    return True


@kernel
def expect_standstill(observer: Observer) -> None:
    """Call while velocities are being sent."""
    observer.is_settling, observer.runs_on, observer.settling_for = True, False, 0.0
    copy(observer.window_start, observer.measured)
    fill(observer.last_travel, 0.0)


@kernel
def watch_standstill(observer: Observer, joints: Joints, timeout: float) -> None:
    """Call while none are. Sets `runs_on` if the arm moves as steadily in the second half of `timeout` as before."""
    observer.settling_for += joints.timing.elapsed
    if not observer.is_settling or observer.settling_for < 0.5 * timeout:
        return
    before, along = dot(observer.last_travel, observer.last_travel), 0.0
    for joint in range(len(observer.measured)):
        travel = offset_to(joints, joint, observer.measured[joint], observer.window_start[joint])
        along += travel * observer.last_travel[joint]
        observer.last_travel[joint] = travel
    observer.is_settling = norm(observer.last_travel) > _SLIP_FLOOR * observer.settling_for
    observer.runs_on = observer.is_settling and (observer.runs_on or along > _STEADY * before)
    copy(observer.window_start, observer.measured)
    observer.settling_for = 0.0
