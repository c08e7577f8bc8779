"""Ending quietly on a signal, at any moment. Executables import this first, so it needs only the standard library.

KeyboardInterrupt would not do. Imports turn it into other errors, Numba's callbacks print it and carry on, and it
is not even raised until a call into the compiler has returned.
"""

import os
import signal
import threading
from collections.abc import Callable

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signals(unless: Callable[[], bool] = lambda: False, handler: Callable[[], None] = lambda: None) -> None:
    """From the main thread, which also runs the `handler`. A later call replaces this one."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def watch() -> None:
        while True:
            if os.read(reader, 1)[0] in SIGNALS and not unless():
                os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    signal.set_wakeup_fd(writer)
    for number in SIGNALS:
        signal.signal(number, lambda *_: handler())


def ignore_signals() -> None:
    """For a process that is ending anyway. Python would let a second Ctrl-C kill it as it cleans up."""
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
