"""Named shapes in the scene, of which only what changes is sent again."""

from collections.abc import Callable, Mapping
from typing import Any

import viser

from ..model.shapes import Shape
from .scene import add_shape, place


def _looks_alike(first: Shape, second: Shape) -> bool:
    return first[:3] == second[:3] and first.index is second.index


class Exhibits:
    """Their paths are `path` and a number. `style` gives a shape's keywords for viser."""

    def __init__(self, scene: viser.SceneApi, path: str, style: Callable[[Shape], dict[str, Any]]) -> None:
        self._scene, self._path, self._style, self._added = scene, path, style, 0
        self._shown: Mapping[str, Shape] = {}
        self.handles: dict[str, Any] = {}

    def show(self, wanted: Mapping[str, Shape]) -> None:
        if wanted is self._shown:
            return
        for name, shape in self._shown.items():
            if name in wanted and _looks_alike(wanted[name], shape):
                place(self.handles[name], wanted[name].shape_in_link)
            else:
                self.handles.pop(name).remove()
        for name, shape in wanted.items():
            if name not in self.handles:
                self._added += 1
                path = f"{self._path}{self._added}"
                self.handles[name] = add_shape(self._scene, path, shape, None, **self._style(shape))
        self._shown = wanted
