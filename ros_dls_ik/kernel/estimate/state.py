"""What the estimate is told, and what it tells the later stages. Units are rad, or m for a sliding joint, and s."""

from typing import Annotated

from ..runtime.struct import Floats, PerJoint, Struct, struct


@struct
class Intent(Struct):
    """What the arm is meant to be doing."""

    is_commanded: bool
    has_targets: bool
    is_still: bool  # none of them moves
    has_reached: bool  # all of them
    is_resting: bool = True  # no command stands, and the last velocity was zero
    may_go_on: bool  # the next command could still belong to the last one's stream
    fault: int  # the flags of one that stands
    is_touching: bool  # a tool's sensor shows that something hinders it
    give: PerJoint  # the velocity, at most, that a measured wrench or a dead band may add to each joint


@struct
class State(Struct):
    measured: PerJoint
    reckoned: PerJoint  # where the joints will be once they have done all that was sent
    estimate: PerJoint  # the same, without the readings' steps and noise; the constraints go by it
    steered: PerJoint  # what the tasks go by: the estimate, or a setpoint less its bias
    ahead: PerJoint  # how far the joints are known to be short of `steered` as yet
    backlog: PerJoint  # travel that a driver's smoothing still holds back
    lead: PerJoint  # how far a setpoint is ahead of them, beyond the travel that is under way
    overrun: PerJoint  # of that, what a slowed arm is seen to be making up

    lag: float  # from a command to its effect in the readings
    noise: float  # of a reading
    share: Annotated[Floats, "joints", 1.0]  # of its command that each joint makes
    leak: PerJoint  # the velocity with which it moves by itself, and which is taken off what it is sent
    motion: PerJoint  # the velocity that the robot makes of what was just sent
    makeup: PerJoint  # a velocity that brings it to `steered`, against sag or backlash

    has_started: bool  # some reading has been believed
    has_moved: bool  # and one has changed since
    is_exact: bool  # `steered` is the reading
    is_coarse: bool  # some encoder has steps that matter
    is_held_back: bool  # the joints are short of their setpoint, and pushing did not help
