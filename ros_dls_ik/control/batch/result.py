"""What a batch's step returns: the kernel's records, a row an arm, read by the single result's own names."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...kernel import record as at
from ...model.poses import Matrix
from ..result import Names, StepResult, TipResult, step_result
from ..status import status_text
from .arms import Pair
from .pages import Words


class _Columns:
    """Stands in for one record, and gives every arm's."""

    def __init__(self, records: Matrix) -> None:
        self.records = records

    def __getitem__(self, columns: slice | int) -> Matrix:
        return self.records[:, columns]

    item = __getitem__


class BatchTipResult(TipResult):
    """One tip's feedback, as a `Servo` gives it, with a row an arm."""

    __slots__ = ()
    _record: Any

    def __repr__(self) -> str:
        flags = status_text(int(np.bitwise_or.reduce(self.status)))
        return f"<{type(self).__name__} of {len(self.status)} arms, among them {flags}>"

    @property
    def pose(self) -> Matrix:
        """The tips' 4x4s."""
        return self._part(at.POSE, at.WRENCH).reshape(-1, 4, 4)

    @property
    def status(self) -> Words:  # type: ignore[override]
        """Each arm's flags, as an integer: `status & Status.REACHED` is not 0 for those that have arrived."""
        return self._record[self._start + at.STATUS].astype(np.int64)

    @property
    def command(self) -> Words:  # type: ignore[override]
        """The numbers of the commands that `status` speaks of."""
        return self._record[self._start + at.COMMAND].astype(np.int64)


class BatchResult(BatchTipResult, StepResult):  # type: ignore[misc]
    """Every attribute of a `StepResult`, with a row for each arm; names come in lists. `out[i]` is one arm's."""

    __slots__ = ("_pairs",)

    def __init__(self, records: Matrix, names: Names, pairs: Sequence[Pair] | None) -> None:
        listed: Any = pairs or [None] * len(records)
        self._record, self._start, self._names = _Columns(records), names.first_tip, names
        self.velocity, self.nearest_pair, self._pairs = records[:, names.velocity], listed, listed

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> StepResult:
        return step_result(self._record.records[operator.index(index)], self._names, self._pairs[index])

    @property
    def tips(self) -> dict[str, TipResult]:
        """Every tip's feedback, by its link's name."""
        tips = enumerate(self._names.tips)
        return {name: self._part_as(BatchTipResult, self._start + at.BLOCK * index) for index, name in tips}

    @property
    def status(self) -> Words:  # type: ignore[override]
        """Each arm's flags, as an integer: `status & Status.REACHED` is not 0 for those that have arrived."""
        return self._part_as(BatchTipResult, 0).status

    @property
    def command(self) -> Words:  # type: ignore[override]
        """The number of the newest command that each arm has seen."""
        return self._part_as(BatchTipResult, 0).command

    def _joints_in(self, row: int) -> list[Any]:
        return [self[index]._joints_in(row) for index in range(len(self))]  # noqa: SLF001
