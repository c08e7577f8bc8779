"""Reads a PlanningScene's CDR bytes, a little at a time. Meshes and octomaps stay bytes, for the worker to read.

Each function that yields does so after each piece of work, and returns what it has read.
"""

from collections.abc import Callable, Generator
from typing import TypeVar

from ..control.index import check_count
from ..control.scene.moveit.matrix import ContactMatrix
from ..control.scene.moveit.update import ADD, REMOVE, Change, Piece, Update
from ..control.scene.moveit.world import OCTOMAP
from ..control.scene.parts import Numbers
from ..control.scene.recipes import Recipe, take_blob
from ..errors import CommandError, brief
from .wire import Reader

_T = TypeVar("_T")
Work = Generator[None, None, _T]

_PRIMITIVES = {1: "box", 2: "sphere", 3: "cylinder", 4: "cone", 5: "a prism"}
_DIGITS = b"0" + b"1" * 255
_LARGEST_OCTOMAP = 100 * 2**20  # bytes


class _SceneReader(Reader):
    def each(self, read: Callable[[], _T]) -> Work[list[_T]]:
        values = []
        for _ in range(self.count()):
            values.append(read())
            yield
        return values

    def each_large(self, read: Callable[[], Work[_T]]) -> Work[list[_T]]:
        values = []
        for _ in range(self.count()):
            values.append((yield from read()))
            yield
        return values

    def pose(self) -> Numbers:
        return self.doubles(7)

    def flags(self) -> str:
        return self._data[self.skip(self.count()) : self.offset].translate(_DIGITS).decode()

    def primitive(self) -> Piece:
        kind, dimensions = self.byte(), self.doubles(min(self.count(), 3))
        self.skip(12 * self.count())  # a prism's polygon
        return Piece(_PRIMITIVES.get(kind, f"shape type {kind}"), dimensions)

    def mesh(self) -> Work[Piece | str]:
        """Or why it is refused."""
        faces_at = self.skip(12 * (faces := self.count()))
        vertices_at = self.skip(24 * (vertices := self.count()), 8)
        try:
            check_count(max(faces, vertices // 3), True)
        except CommandError as error:
            return str(error)
        points = yield from take_blob(self._data, vertices_at, 24 * vertices, f"{self.order}f8")
        corners = yield from take_blob(self._data, faces_at, 12 * faces, f"{self.order}u4")
        return Piece("compound", (), recipe=Recipe("mesh", blobs=(points, corners)))

    def object(self) -> Work[Change]:
        frame, pose, name, _type, _database = self.header()[1], self.pose(), self.text(), self.text(), self.text()
        pieces, poses, problem = [], [], ""
        planes = self.each(lambda: Piece("plane", self.doubles(4)))
        for work in (self.each(self.primitive), self.each_large(self.mesh), planes):
            shapes = yield from work
            places = yield from self.each(self.pose)
            poses += places
            if len(places) > len(shapes):
                problem = "it has more poses than shapes"
            for number, shape in enumerate(shapes):
                if isinstance(shape, str):
                    problem = shape
                else:
                    pieces.append(shape._replace(pose=places[number]) if number < len(places) else shape)
                yield
        subframes = zip((yield from self.each(self.text)), (yield from self.each(self.pose)), strict=False)
        return Change(name, self.byte(), frame, pose, tuple(pieces), tuple(poses), tuple(subframes), problem)

    def attached_object(self) -> Work[Change]:
        link, change, touch_links = self.text(), (yield from self.object()), (yield from self.each(self.text))
        self.header()  # of the posture that lets go
        yield from self.each(self.text)
        yield from self.each(self.point)
        self.doubles(1)  # its weight
        return change._replace(link=link, touch_links=tuple(touch_links))

    def joints(self, widths: tuple[int, ...]) -> Work[bool]:
        """Pass a JointState or a MultiDOFJointState, and return whether it names any."""
        self.header()
        names = yield from self.each(self.text)
        for width in widths:
            self.skip(8 * width * self.count(), 8)
        return bool(names)

    def matrix(self) -> Work[ContactMatrix]:
        names, rows = (yield from self.each(self.text)), (yield from self.each(self.flags))
        default_names, defaults = (yield from self.each(self.text)), self.flags()
        if {len(rows), *map(len, rows)} != {len(names)} or len(default_names) != len(defaults):
            raise CommandError("its allowed collision matrix does not have a value for each name")
        places = {name: place for place, name in enumerate(names)}
        return ContactMatrix(
            places, tuple(rows), {n: flag == "1" for n, flag in zip(default_names, defaults, strict=True)}
        )

    def octomap(self) -> Work[Change | None]:
        frame, origin, own_frame = self.header()[1], self.pose(), self.header()[1]
        is_binary, kind, resolution, size = self.byte(), self.text(), self.doubles(1), self.count()
        start = self.skip(size)
        if not size:
            return Change(OCTOMAP, REMOVE) if kind else None
        if kind != "OcTree":
            return Change(OCTOMAP, ADD, problem=f"its type is {brief(kind)}, not 'OcTree'")
        if size > _LARGEST_OCTOMAP:
            return Change(OCTOMAP, ADD, problem=f"it is too large; {_LARGEST_OCTOMAP >> 20} MB is the most")
        blob = yield from take_blob(self._data, start, size, "u1")
        recipe = Recipe("binary octomap" if is_binary else "octomap", resolution, blobs=(blob,))
        return Change(OCTOMAP, ADD, frame or own_frame, origin, (Piece("compound", (), recipe=recipe),))


def read_planning_scene(data: bytes) -> Work[Update]:
    reader = _SceneReader(data)
    reader.text()  # its name
    has_joints = (yield from reader.joints((1, 1, 1))) | (yield from reader.joints((7, 6, 6)))
    attached, is_state_diff, model = (
        (yield from reader.each_large(reader.attached_object)),
        reader.byte(),
        reader.text(),
    )
    frames = yield from reader.each(lambda: (reader.header()[1], reader.text(), reader.pose()))
    matrix = yield from reader.matrix()
    paddings = yield from reader.each(lambda: (reader.text(), reader.doubles(1)[0]))
    scales = yield from reader.each(lambda: (reader.text(), reader.doubles(1)[0]))
    yield from reader.each(lambda: (reader.text(), reader.skip(16, 4)))  # colours
    objects, octomap = (yield from reader.each_large(reader.object)), (yield from reader.octomap())
    is_diff = bool(reader.byte())
    new_matrix = matrix if matrix.places or not is_diff else None
    return Update(
        is_diff,
        objects,
        attached,
        bool(is_state_diff),
        has_joints,
        frames,
        new_matrix,
        paddings,
        scales,
        octomap,
        model,
    )
