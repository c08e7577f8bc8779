"""Whether the controller behind the command topic can be sent anything, going by what it says of itself."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import brief
from ..core import OUTPUTS

READY, UNKNOWN, INACTIVE, MISMATCHED = range(4)
# The parameters of ros2_control's forward controllers, of its trajectory controller, and of its multi-interface one.
PARAMETERS = ("joints", "interface_name", "command_interfaces", "joint", "interface_names")


class Verdict(NamedTuple):
    state: int = READY
    reason: str = ""
    asked_at: float = math.inf  # the machine's time, since which the controller is known to be alive


class Controller(NamedTuple):
    name: str
    joints: list[str]  # in its order
    takes: str  # an `output`, or else its interfaces

    @classmethod
    def described_by(cls, name: str, parameters: Mapping[str, Any]) -> "Controller | None":
        """None for a node whose parameters are no controller's."""
        joints, interface, interfaces, joint, joint_interfaces = (parameters.get(key) for key in PARAMETERS)
        if isinstance(joints, list) and interfaces:
            return cls(name, joints, "trajectory")
        if isinstance(joints, list) and interface:
            return cls(name, joints, str(interface))
        if joint and isinstance(joint_interfaces, list):
            return cls(name, [str(joint)], " and ".join(map(str, joint_interfaces)))
        return None

    def mismatch(self, output: str, joints: Sequence[str]) -> str:
        """Why it must not be sent this `output` for these joints, in whatever order."""
        if self.takes != output:
            is_known = self.takes in OUTPUTS
            advice = (
                f"set output:={self.takes}" if is_known else "use a controller of velocities, positions or trajectories"
            )
            return f"controller {self.name} takes {brief(self.takes)}, but the output is {brief(output)}: {advice}"
        if lacking := [name for name in joints if name not in self.joints]:
            return f"controller {self.name} lacks joint {brief(lacking[0])}: it has {', '.join(map(str, self.joints))}"
        if len(self.joints) != len(joints):
            return f"controller {self.name} has more joints: set joints:=[{','.join(map(str, self.joints))}]"
        return ""
