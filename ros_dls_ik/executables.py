"""The nodes' entry points. Each checks what its node needs first, as importing the node would end in a traceback."""

import functools
import importlib
import sys
from collections.abc import Callable

from .installation import InstallationError, require_numba, require_pinocchio


def _start(name: str, module: str, *requirements: Callable[[], object]) -> int:
    try:
        for require in requirements:
            require()
    except InstallationError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    return importlib.import_module(module, __package__).main()


servo = functools.partial(_start, "dls_servo", ".nodes.servo", require_pinocchio, require_numba)
planner = functools.partial(_start, "dls_planner", ".nodes.planner", require_pinocchio, require_numba)
viewer = functools.partial(_start, "dls_viewer", ".viewer.node", require_pinocchio, require_numba)
sim = functools.partial(_start, "dls_sim", ".nodes.sim", require_pinocchio)
teleop = functools.partial(_start, "dls_teleop", ".nodes.teleop", require_pinocchio)
watchdog = functools.partial(_start, "dls_watchdog", ".nodes.watchdog")
pad = functools.partial(_start, "dls_pad", ".nodes.pad")
