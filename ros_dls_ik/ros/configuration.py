"""`~/configuration`: what a servo tells its watchdog, planner and viewer, so that they need no set-up."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..control.supervision.timeouts import Deadlines
from ..errors import DlsError

if TYPE_CHECKING:
    from ..model.robot import Robot


class Configuration(NamedTuple):
    """Sent as a JSON object in a latched String."""

    urdf: str
    preset: str  # empty for any other robot
    folder: str  # of the description's file, for its meshes; may be empty
    base: str
    tips: list[str]
    limits: dict[str, dict[str, float]]  # as in MoveIt's joint_limits.yaml
    home: list[float] | None
    joints: list[str]  # in the order of the output
    output: str
    command_topic: str  # after remapping, as is the next
    state_topic: str
    settings: dict[str, Any]  # the fields of `Settings`, as they stand
    instance: str  # tells the process from others of its name
    allowed_contacts: Sequence[str]  # the parameter, as it stands
    diagnostics_rate: float  # likewise
    stall_timeout: float  # likewise
    frame_prefix: str  # likewise
    mobile: str = ""  # the kind of base. The rest is only for a robot that has one
    given_base: str = ""  # the parameter `base`
    odom_topic: str = ""  # after remapping, as is the next
    base_topic: str = ""  # of its commands
    stamped_base_cmd: bool = True

    @property
    def deadlines(self) -> Deadlines:
        return Deadlines(stall_timeout=self.stall_timeout)

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> "Configuration":
        try:
            fields: dict[str, Any] = json.loads(text)
            return cls(*(fields[name] for name in cls._fields))
        except (ValueError, KeyError, TypeError) as error:
            raise DlsError(f"not a servo's configuration: {error!r}") from None

    def load_robot(self) -> "Robot":
        """The servo's robot. Its description is never expanded; only its meshes are looked for on disk."""
        from ..model.robot import PRESETS, Robot

        if self.preset not in PRESETS and not self.urdf.startswith("<"):
            raise DlsError("the servo's configuration holds no URDF")
        source = self.preset if self.preset in PRESETS else self.urdf
        base = self.given_base if self.mobile and self.preset in PRESETS else self.base
        robot = Robot.load(source, self.tips, base or None, self.home, dict(self.limits), mobile=self.mobile or None)
        if self.folder:
            robot.model.description.folder = Path(self.folder)
        return robot
