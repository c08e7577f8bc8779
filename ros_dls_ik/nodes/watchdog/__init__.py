"""`dls_watchdog`: stops the arm if the servo dies, freezes or is cut off, as controllers hold a command for ever."""

from .node import WatchdogParameters, main

__all__ = ["WatchdogParameters", "main"]
