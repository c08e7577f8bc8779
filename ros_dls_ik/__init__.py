"""Real-time damped least squares servoing for robot arms. Only the names below are public; none needs ROS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .control.batch.batch import ServoBatch
    from .control.camera.camera import Camera
    from .control.compounds import Mesh, Points
    from .control.feedback import Feedback
    from .control.formula import dls
    from .control.ik import solve_ik
    from .control.servo import Servo
    from .control.settings import Settings
    from .control.status import Status
    from .errors import DlsError
    from .model.obstacles import Box, Capsule, Cylinder, Sphere
    from .model.robot import Robot

__all__ = [
    "Box",
    "Camera",
    "Capsule",
    "Cylinder",
    "DlsError",
    "Feedback",
    "Mesh",
    "Points",
    "Robot",
    "Servo",
    "ServoBatch",
    "Settings",
    "Sphere",
    "Status",
    "dls",
    "solve_ik",
]

# Imported on first use, so that light programs such as the watchdog load neither Numba nor Pinocchio.
_MODULES = {
    "Camera": "control.camera.camera",
    "Feedback": "control.feedback",
    "dls": "control.formula",
    "solve_ik": "control.ik",
    "Servo": "control.servo",
    "ServoBatch": "control.batch.batch",
    "Settings": "control.settings",
    "Status": "control.status",
    "DlsError": "errors",
    "Robot": "model.robot",
    **dict.fromkeys(("Mesh", "Points"), "control.compounds"),
    **dict.fromkeys(("Box", "Capsule", "Cylinder", "Sphere"), "model.obstacles"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in ("Feedback", "Status", "DlsError"):
        from .installation import require_numba, require_pinocchio

        require_pinocchio()
        if _MODULES[name].startswith("control."):
            require_numba()
    globals()[name] = getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
