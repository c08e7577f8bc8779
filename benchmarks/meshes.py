"""How long large meshes take to load, in CPU time.

Each mesh is a binary STL file of about 2,000, 20,000 or 200,000 triangles, and is timed once, after a small mesh has
warmed the code up. The ball has a radius of 50 mm, and all its corners lie on its hull. The hoop has a radius of 0.2 m
and is 20 mm thick. "On a link" adds the mesh to a link of the Panda, loads that robot and builds a servo with
self-collision. "As an obstacle" builds a servo for the plain Panda and calls `set_obstacles`.
"""

import struct
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.robots import panda
from benchmarks.table import print_table
from ros_dls_ik import Mesh, Robot, Servo

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])  # of a binary STL
_LINK = '<link name="panda_link5">'


def ring(count: int, radius: float, thickness: float) -> np.ndarray:
    """About so many triangles. With no `radius` it is a ball, all of whose corners are its hull's."""
    steps = np.linspace(0.0, 2 * np.pi, 1 + round(np.sqrt(count / 2)))
    around, across = np.meshgrid(steps, steps if radius else 0.5 * (steps - np.pi))
    out = radius + thickness * np.cos(across)
    grid = np.stack([out * np.cos(around), out * np.sin(around), thickness * np.sin(across)], axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-2).reshape(-1, 3, 3)


def write_stl(file: Path, triangles: np.ndarray) -> Path:
    facets = np.zeros(len(triangles), _FACET)
    facets["corners"] = triangles
    file.write_bytes(bytes(80) + struct.pack("<I", len(facets)) + facets.tobytes())
    return file


def _on_a_link(file: Path) -> None:
    shape = f'<collision><geometry><mesh filename="{file}"/></geometry></collision>'
    text = panda().model.description.text.replace(_LINK, _LINK + shape)
    Servo(Robot.load(text, panda().tips[0]), self_collision=True)


def _as_an_obstacle(file: Path) -> None:
    Servo(panda()).set_obstacles({"mesh": Mesh(file, (1.0, 0.0, 0.0))})


def _seconds(load: Callable[[Path], None], file: Path) -> float:
    began = time.thread_time()
    load(file)
    return time.thread_time() - began


def main() -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for load in (_on_a_link, _as_an_obstacle):  # for the imports and the compiled code
            load(write_stl(Path(folder, "first.stl"), ring(200, 0.0, 0.05)))
        for count in (2000, 20_000, 200_000):
            ball = write_stl(Path(folder, f"ball{count}.stl"), ring(count, 0.0, 0.05))
            hoop = write_stl(Path(folder, f"hoop{count}.stl"), ring(count, 0.2, 0.01))
            columns[f"{count:,} triangles"] = {
                "a ball on a link, s": _seconds(_on_a_link, ball),
                "a hoop on a link, which is cut into pieces, s": _seconds(_on_a_link, hoop),
                "the ball as an obstacle, s": _seconds(_as_an_obstacle, ball),
            }
    print_table(columns)
