"""Imports SciPy's hulls outside the tick, for the one thing that may need them after the start.

That is an object on a link whose joint is not reported: it stands for the hull of all the places where it may be.
The import takes 0.3 s and 40 MB, which other servos are spared.
"""

import importlib
import sys
import threading

from ...ros.machine import Machine

_MODULE = "scipy.spatial"
_LOOK = 0.1  # s


class Hulls:
    """`run` has a thread of its own. One that the tick started would inherit its priority."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.are_wanted, self.are_loaded = False, _MODULE in sys.modules

    def run(self, done: threading.Event) -> None:
        while not (self.are_loaded or self._machine.wait(done.wait, _LOOK)):
            if self.are_wanted:
                importlib.import_module(_MODULE)
                self.are_loaded = True
