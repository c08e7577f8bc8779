"""The entry points. Each checks what its node needs first, as importing the node would end in a traceback."""

import functools
import gc
import importlib
import signal
import sys

from .ros.signals import exit_on_signals


def _start(name: str, module: str, needs_pinocchio: bool = False, needs_numba: bool = False) -> int:
    exit_on_signals()
    gc.disable()  # it would search the modules' objects again and again, for a tenth of the start
    from . import installation  # only now, as it imports NumPy

    try:
        if needs_pinocchio:
            installation.require_pinocchio()
        if needs_numba:
            installation.require_numba()
    except installation.InstallationError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    main = importlib.import_module(module, __package__).main
    gc.freeze()
    gc.enable()
    return main()


def worker() -> int:
    """Only a servo starts it, so it has no script."""
    return _start("dls_worker", ".nodes.worker.node")


def cli() -> int:
    """Ctrl-C ends it at once and quietly, as it does any command, even in an import or in the compiler."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from .cli.main import main  # only now, as it imports NumPy

    return main()


servo = functools.partial(_start, "dls_servo", ".nodes.servo.node", needs_pinocchio=True, needs_numba=True)
planner = functools.partial(_start, "dls_planner", ".nodes.planner", needs_pinocchio=True, needs_numba=True)
viewer = functools.partial(_start, "dls_viewer", ".viewer.node", needs_pinocchio=True, needs_numba=True)
sim = functools.partial(_start, "dls_sim", ".nodes.sim", needs_pinocchio=True)
sim_camera = functools.partial(_start, "dls_sim_camera", ".nodes.sim_camera", needs_pinocchio=True, needs_numba=True)
teleop = functools.partial(_start, "dls_teleop", ".nodes.teleop", needs_pinocchio=True)
touch = functools.partial(_start, "dls_touch", ".nodes.touch", needs_pinocchio=True)
watchdog = functools.partial(_start, "dls_watchdog", ".nodes.watchdog")
pad = functools.partial(_start, "dls_pad", ".nodes.pad")
