"""Answers the kernel's questions about distances, with coal."""

from typing import Any

import coal

from .pair_table import PairTable


class Answers:
    """It holds only scratch and views of the table's memory, which are slow to make. So a copy makes its own."""

    def __init__(self, table: PairTable) -> None:
        self._table = table
        self._relative, self._origin = coal.Transform3s(), coal.Transform3s()
        self._origin.setIdentity()
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()
        self._normal = self._result.normal  # a view, which follows the result
        self._questions = [
            (survey, list(zip(survey.rotation, survey.translation, survey.point, survey.normal, strict=True)))
            for survey in table.surveys
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (self._table,)

    def supply(self) -> None:
        relative, origin, request, result = self._relative, self._origin, self._request, self._result
        solids: list[Any] = self._table.solids
        pairs, distance = self._table.pairs, coal.distance
        for survey, questions in self._questions:
            for slot, pair in enumerate(survey.asked[: survey.for_coal].tolist()):
                first, second = pairs[pair]
                rotation, translation, point, normal = questions[slot]
                relative.setTransform(rotation, translation)
                result.clear()
                survey.distance[slot] = distance(solids[first][1], relative, solids[second][1], origin, request, result)
                point[...] = result.getNearestPoint1()
                normal[...] = self._normal
