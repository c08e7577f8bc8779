"""The operator's hold on the arm. While it lasts, nobody else's commands count."""

import math
from collections.abc import Callable

_SILENCE = 1.0  # s without a word from the operator, after which the hold lapses


class DeadMan:
    """`on_change` must end every command: the others' as the hold begins, and the operator's as it ends."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self.is_held, self._heard_at, self._on_change = False, -math.inf, on_change

    def hear(self, is_held: bool, now: float) -> None:
        self._heard_at = now
        if is_held != self.is_held:
            self.is_held = is_held
            self._on_change()

    def check(self, now: float) -> None:
        if now - self._heard_at > _SILENCE:
            self.hear(False, now)
