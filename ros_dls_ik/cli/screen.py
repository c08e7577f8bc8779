"""Messages that scroll, above figures that stay in place. In a pipe the figures scroll too, more slowly."""

import math
import os
import shutil
import sys
import time
from collections.abc import Sequence

from .text import printable

_PIPE_PERIOD = 0.5  # s


class Screen:
    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._standing, self._shown_at = 0, -math.inf

    def _erase(self) -> None:
        if self._standing:
            print(f"\r\x1b[{self._standing}A\x1b[J", end="")
            self._standing = 0

    def say(self, message: str) -> None:
        self._erase()
        print(printable(message), flush=True)

    def show(self, figures: Sequence[str]) -> None:
        if self._is_terminal:
            self._erase()
            width = shutil.get_terminal_size().columns - 1  # a wrapped line would not be erased
            print("\n".join(line[:width] for line in figures), flush=True)
            self._standing = len(figures)
        elif time.monotonic() - self._shown_at >= _PIPE_PERIOD:
            self._shown_at = time.monotonic()
            print("\n".join(figures), flush=True)
