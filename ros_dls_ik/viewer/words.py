"""What the page says of a servo, as plain text."""

import math
from collections.abc import Sequence

from ..apps.faults import FAULTS
from ..control.feedback import Feedback
from ..control.settings import Settings
from ..control.status import Status
from . import palette
from .palette import Colour
from .servo_input import ServoInput

Chip = tuple[str, Colour]

CHIPS: dict[Status, Chip] = {  # the gravest first
    Status.NOT_FOLLOWING: ("The joints do not follow", palette.FAULT),
    Status.STALE_STATE: ("Held: joint states, wrench, watchdog or controller missing", palette.FAULT),
    Status.BAD_INPUT: ("Bad input", palette.FAULT),
    Status.UNPROTECTED: ("Held: collisions cannot be checked", palette.FAULT),
    Status.PAUSED: ("Paused", palette.WARNING),
    Status.OVERLOADED: ("Slowed: the computer cannot keep up", palette.WARNING),
    Status.BLOCKED: ("Blocked", palette.WARNING),
    Status.COLLISION: ("Avoiding a collision", palette.NEAREST),
    Status.WORKSPACE_LIMIT: ("At the edge of its box or tilt", palette.WARNING),
    Status.FORCE_LIMIT: ("At its force limit", palette.FORCE),
    Status.DAMPED: ("Near a singularity", palette.DAMPING),
    Status.JOINT_LIMIT: ("At a joint limit", palette.WARNING),
    Status.SPEED_LIMIT: ("Speed limit", palette.QUIET),
    Status.ACCELERATION_LIMIT: ("Acceleration limit", palette.QUIET),
    Status.REACHED: ("Target reached", palette.ACHIEVED),
    Status.IDLE: ("Idle", palette.QUIET),
}


def absence(servo: ServoInput) -> str:
    return "has ended" if servo.has_ended else "is silent"


def chips(servo: ServoInput, tip: str) -> list[Chip]:
    if servo.is_silent:
        return [(f"The servo {absence(servo)}", palette.FAULT)]
    feedback = servo.feedback.get(tip)
    # DAMPED is about the method, and a servo that shuts down says PAUSED too.
    flags = feedback.status & ~(Status.DAMPED | Status.PAUSED) if feedback else Status(0)
    for flag, holds in (
        (Status.DAMPED, feedback and feedback.sigma_min < servo.settings.threshold),
        (Status.PAUSED, servo.is_paused),
    ):
        flags |= flag if holds else 0
    otherwise = ("Following" if feedback else "Running", palette.ACHIEVED)
    return [chip for flag, chip in CHIPS.items() if flag in flags] or [otherwise]


def why_blocked(feedback: Feedback, settings: Settings) -> str:
    causes = []
    if Status.COLLISION in feedback.status:
        causes.append(" would come too near ".join(feedback.nearest_pair))
    if Status.WORKSPACE_LIMIT in feedback.status:
        causes.append("the tip would leave its box or its tilt")
    if Status.FORCE_LIMIT in feedback.status:
        causes.append("the tool would press harder than max_force or max_torque")
    if joints := feedback.limited_joints:
        causes.append(f"{', '.join(joints)} {'is at its limit' if len(joints) == 1 else 'are at their limits'}")
    # Where position is ranked above orientation, it can be singular, and damped, while the whole is not.
    if feedback.sigma_min < settings.threshold or (Status.DAMPED in feedback.status and settings.method != "fixed"):
        causes.append("the arm is at the edge of its reach, or at another singularity")
    if not causes and settings.locked_joints:
        causes.append(f"it cannot move that way with {', '.join(settings.locked_joints)} locked")
    return " and ".join(causes) or "from this posture no joint brings the tip nearer"


def explanations(servo: ServoInput, tip: str, now: float) -> list[str]:
    if servo.is_silent:
        return []
    lines, feedback, rate = [], servo.feedback.get(tip), servo.diagnostics_rate
    if feedback and Status.BLOCKED in feedback.status:
        lines.append(f"Blocked, as {why_blocked(servo.last_effort(tip), servo.settings)}.")
    if servo.warning and (not feedback or any(map(servo.shows, FAULTS))):
        lines.append(f"The servo says: {servo.warning}")
    if rate == 0:
        lines.append("No figures: the servo's diagnostics_rate is 0.")
    elif not feedback:
        lines.append("Waiting for the servo's figures.")
    elif not servo.reports_often:
        lines.append(f"These figures are {now - servo.reported_at:.1f} s old: diagnostics_rate is {rate:g} Hz.")
    return lines


def target_distance(feedback: Feedback) -> str:
    if not (feedback.position_error or feedback.orientation_error):
        return "none"
    return f"{1e3 * feedback.position_error:.0f} mm, {math.degrees(feedback.orientation_error):.0f}°"


def alarm(servos: Sequence[ServoInput]) -> str:
    """Of all servos, not only the one whose figures are shown."""
    lines = []
    for servo in servos:
        name = servo.name if len(servos) > 1 else "The servo"
        if not servo.is_known:
            lines += [f"{name} cannot be shown; the viewer's log says why."] if servo.has_spoken else []
        elif servo.is_silent:
            lines.append(f"{name} {absence(servo)}.")
        elif servo.shows(Status.UNPROTECTED):
            lines.append(f"{name} holds the arm still, as it cannot check for collisions.")
    if any(servo.is_known and not servo.has_states for servo in servos):
        lines.append("No joint states: the arm may not be where it is drawn.")
    return " ".join(lines)


def awaited(servo: ServoInput) -> str:
    """Of one that has not spoken yet. That is usual at start-up, and so no alarm."""
    topics = servo.listens_to()
    if topics is None:
        return f"Waiting for {servo.name}, which is not running yet."
    if any(topic.endswith("/robot_description") for topic in topics):
        return f"{servo.name} is waiting for a URDF on robot_description."
    return f"{servo.name} is starting. The first time, it compiles its kernel, which can take two minutes."


def hint(is_commanding: bool, is_paused: bool, is_touring: bool) -> str:
    if not is_commanding:
        return "Watching only. Start dls_viewer with commanding:=true to drive the arm."
    if is_paused:
        return "Paused. Press Resume to move the arm."
    purpose = "take over from the tour" if is_touring else "move the arm"
    return f"Drag a yellow ball to {purpose}. Drag elsewhere to look around."


def legend(servos: Sequence[ServoInput], is_commanding: bool, has_backdrop: bool = False) -> list[Chip]:
    """Of the marks that these servos can have just now."""
    carried = [servo.is_carried(shape) for servo in servos for shape in servo.obstacles.values()]
    settings = [servo.settings for servo in servos]
    has_obstacles = not all(carried) or any(math.isfinite(each.floor) for each in settings)
    has_cloud = any(servo.cloud.shape for servo in servos)
    has_wrench = any(math.isfinite(each.wrench[0]) for servo in servos for each in servo.feedback.values())
    has_several_tips = sum(len(servo.robot.tips) for servo in servos) > 1
    rows = (
        (is_commanding, "Target: arrows move it along an axis, arcs turn it", palette.HANDLE),
        (is_commanding and has_several_tips, "Near another ball, zoom in to see the arrows", palette.HANDLE),
        (True, "Requested velocity, for one second", palette.REQUESTED),
        (True, "Achieved velocity", palette.ACHIEVED),
        (has_wrench, "Force on the tool", palette.FORCE),
        (has_wrench, "Axis of the torque on it", palette.TORQUE),
        (True, "How easily the tip moves: flat at a singularity", palette.ELLIPSOID),
        (True, "Where the tip will be after the robot's lag", palette.LAG),
        (
            has_obstacles or has_cloud or any(each.self_collision for each in settings),
            "Gap between the nearest shapes",
            palette.NEAREST,
        ),
        (has_obstacles, "Floor and obstacles", palette.OBSTACLE),
        (has_cloud, "What the cameras see, less the robot", palette.CLOUD),
        (has_backdrop, "Backdrop, which the servo is not told of", palette.BACKDROP),
        (any(carried), "Carried object", palette.CARRIED),
        (any(any(each.tool_offset) for each in settings), "Tool point", palette.TOOL),
        (any(each.workspace for each in settings), "Box that holds the tips", palette.BOX),
        (any(servo.path is not None for servo in servos), "What is left of the timed path", palette.PATH),
        (any(servo.route is not None for servo in servos), "The route that the tool follows", palette.PATH),
    )
    return [(text, colour) for applies, text, colour in rows if applies]
