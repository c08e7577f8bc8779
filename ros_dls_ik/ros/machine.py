"""The computer's clocks, and waiting by them. A node has them from its `Process`, and reads no others."""

import time
from collections.abc import Callable


class Machine:
    def __init__(self) -> None:
        self.monotonic: Callable[[], float] = time.monotonic  # s
        self.time_ns: Callable[[], int] = time.time_ns  # for stamps
        self.sleep: Callable[[float], None] = time.sleep

    def wait(self, has_come: Callable[[float], bool], seconds: float) -> bool:
        """`has_come` blocks for at most the seconds that it is given, as an event's `wait` does."""
        return has_come(seconds)
