"""What a task gives the solver: up to six rows, in a frame of its own choosing. Row i asks the joints' velocity v for

    weight[i] * (jacobian[i] . v) = weight[i] * (feed[i] + closing_rate * error[i])

The first three are lengths, in m; the last three are angles, in rad.
"""

from typing import Annotated

from ..runtime.struct import Floats, Pose, Spatial, Struct, struct


@struct
class Curvature(Struct):
    """Says that the rows are the motion of a point on the arm. Without it, singularities are damped but not passed."""

    node: int  # that carries the point; 0 for a task without curvature
    point: Annotated[Floats, 3]  # in the base
    axes: Pose  # of the task's frame, in the base


@struct
class Tie(Struct):
    """Says that rows are the motion of one node relative to another, at the curvature's point, and must hold."""

    rows: int  # so many, from the first; 0 for none
    node: int
    other_node: int
    may_slow: bool  # the arm, to keep them


@struct
class Task(Struct):
    jacobian: Annotated[Floats, 6, "joints"]
    base_columns: Annotated[Floats, 6, 3]  # a mobile base's, which are zero in that
    feed: Spatial  # the velocity to follow
    error: Spatial  # the displacement to close on top of it
    closing_rate: float  # 1/s
    metric: Spatial  # what makes each row a length: 1 or `rotation_weight`; 0 on rows of the base that are free
    weight: Spatial  # the metric times the user's weights
    is_target: bool  # it asks for a place, so that its error may be large; else it asks for a velocity
    is_final: bool  # that place is where it is to stay

    # Optional parts.
    line_rows: int  # over so many rows, what cannot be done is given up as speed along `line`, not as direction
    line: Spatial  # weighted, and of unit length
    most_speed: float  # m/s by the metric, for a task of the top rank; may be infinite
    ride: Spatial  # the velocity that a mobile base gives it, less the arm's makeup; that counts toward the speed
    tie: Tie
    # Costs on top of 1, from `preference.py`: on the first three rows, and on the last three across `roll_axis`,
    # which is of unit length.
    place_cost: float
    tilt_cost: float
    roll_axis: Annotated[Floats, 3]
    curvature: Curvature
