"""The parameters of `dls_viewer`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import SettingError
from ..spec import Checked, setting


@dataclass(frozen=True, kw_only=True)
class ViewerParameters(Checked):
    servo: Sequence[str] = setting(("dls_servo",), [str], "The name of the servo's node, or of several.")
    host: str = setting("127.0.0.1", str, "The address to serve on. The page has no login.")
    port: int = setting(
        8080, int, "The port to serve on; 0 is any free one, which also replaces one that is taken.", "", 0, 65535
    )
    commanding: bool = setting(False, bool, "Let the page move the arm and change its method and damping.")
    backdrop: str = setting("", str, "A topic of markers to draw faintly, such as `dls_sim_camera/scene`.")
    is_demo: bool = setting(False, bool, "When the viewer ends, the page says that the demo has.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.servo or len(set(self.servo)) < len(self.servo):
            raise SettingError("servo must name at least one node, and each only once")
        if not self.host:
            raise SettingError("host must not be empty; 0.0.0.0 serves on every address")
