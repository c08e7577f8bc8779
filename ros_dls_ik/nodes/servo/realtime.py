"""Asking the operating system, and Python, not to interrupt the tick."""

import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence

from ...model.robot import Robot
from ...model.unreported import may_need_hulls

_MCL_CURRENT, _MCL_FUTURE, _PR_SET_TIMERSLACK = 1, 2, 29
_NICER = 5  # much more, and a busy machine could keep the thread waiting while it holds Python's lock


def _lock_memory() -> None:
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def import_ahead(robot: Robot) -> None:
    """What a tick would otherwise import at its first use."""
    importlib.import_module("numpy.ma")  # for NumPy's `median` and `unique`
    if may_need_hulls(robot):
        importlib.import_module("scipy.spatial")


def prepare_thread(priority: int, cpus: Sequence[int], lock_memory: bool, warn: Callable[[str], None]) -> None:
    """For the calling thread. What is not permitted is skipped with a warning."""
    requests = (
        (
            priority,
            lambda: os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority)),
            "realtime_priority",
            "raise `rtprio` in /etc/security/limits.conf",
        ),
        (cpus, lambda: os.sched_setaffinity(0, cpus), "cpu_affinity", "name CPUs that this process may use"),
        (lock_memory, _lock_memory, "lock_memory", "raise `memlock` in /etc/security/limits.conf"),
    )
    for wanted, request, name, remedy in requests:
        try:
            if wanted:
                request()
        except (OSError, AttributeError) as error:
            warn(f"running without {name} ({getattr(error, 'strerror', error)}); {remedy}")
    if sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # what compiling left behind
        ctypes.CDLL(None).prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(1000))  # ns; timers are otherwise 50 us late
    sys.setswitchinterval(1e-4)  # a callback in another thread must not hold Python for 5 ms
    # The collector then runs only between ticks, and only over objects made from here on.
    gc.collect()
    gc.freeze()
    gc.disable()


def give_way() -> None:
    """For a thread that computes at length, so that the tick gets a core before it."""
    if sys.platform == "linux":  # elsewhere it would be the whole process
        os.nice(_NICER)


def collect_garbage() -> None:
    """Call just after a tick. Ticks make no cycles, but rclpy's executor does."""
    young, survived, old = gc.get_count()
    if young > 300:
        gc.collect(2 if old >= 10 else 1 if survived >= 10 else 0)
