"""The solids that a cloud is cleared of, where they stood when it was taken."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...model.kinematics import Kinematics
from ...model.poses import Matrix
from ...model.robot import Robot
from ...model.solids import Form
from ...model.unreported import range_of
from .parts import Part
from .volumes import Volume

_GUESSES = np.linspace(0.0, 1.0, 5)  # where in its range a joint that was never reported is looked for
_BOX_CORNERS = np.array(np.meshgrid(*[(False, True)] * 3)).reshape(3, -1)


class Standing:
    """A volume somewhere in the base. All within its `margin` is taken for it."""

    def __init__(self, volume: Volume, pose: Matrix, margin: float) -> None:
        self._volume, self._turn, self._origin, self.margin = volume, pose[:3, :3].T, pose[:3, 3:], margin
        self._low, self._high = volume.low[:, None], volume.high[:, None]
        self.corners = pose[:3, :3] @ np.where(_BOX_CORNERS, self._high, self._low) + self._origin  # of its box

    def _own(self, points: Matrix) -> Matrix:
        return self._turn @ (points - self._origin)

    def _beyond_box(self, own: Matrix) -> Matrix:
        return np.maximum(self._low - own, own - self._high)

    def covered(self, points: Matrix) -> tuple[np.ndarray, Matrix]:
        """The points within the margin, by number, and their distances."""
        own = self._own(points)
        close = np.flatnonzero((self._beyond_box(own) <= self.margin).all(axis=0))
        distances = self._volume.distances(own[:, close], self.margin)
        return close[distances <= self.margin], distances[distances <= self.margin]

    def box_distances(self, points: Matrix) -> Matrix:
        return np.linalg.norm(np.maximum(self._beyond_box(self._own(points)), 0.0), axis=0)

    def hides(self, eye: Matrix, points: Matrix) -> np.ndarray:
        """Whether the way to each point passes its box, with the margin. What the camera sits in hides nothing."""
        start = self._own(eye)
        if (self._beyond_box(start) <= self.margin).all():
            return np.zeros(points.shape[1], bool)
        with np.errstate(divide="ignore", invalid="ignore"):
            pace = 1.0 / (self._own(points) - start)
            first, second = (self._low - self.margin - start) * pace, (self._high + self.margin - start) * pace
        enters, leaves = np.minimum(first, second).max(axis=0), np.maximum(first, second).min(axis=0)
        return np.maximum(enters, 0.0) <= np.minimum(leaves, 1.0)


class Group:
    """Several standing volumes."""

    def __init__(self, members: Sequence[Standing]) -> None:
        self.members = members
        self.corners = np.reshape([member.corners for member in members], (-1, 3, 8))

    def _close_to(self, points: Matrix, reach: float) -> np.ndarray:
        """By number, the points that may be so near. One test for all saves one for each."""
        low, high = self.corners.min(axis=(0, 2), initial=math.inf), self.corners.max(axis=(0, 2), initial=-math.inf)
        return np.flatnonzero(((points >= low[:, None] - reach) & (points <= high[:, None] + reach)).all(axis=0))

    def distances(self, points: Matrix) -> Matrix:
        """Infinite for a point that is within no member's margin."""
        close = self._close_to(points, max((member.margin for member in self.members), default=0.0))
        distances, candidates = np.full(points.shape[1], math.inf), points.take(close, axis=1)
        for member in self.members:
            covered, own = member.covered(candidates)
            distances[close[covered]] = np.minimum(distances[close[covered]], own)
        return distances

    def covers(self, points: Matrix) -> np.ndarray:
        return self.distances(points) < math.inf

    def rough_distances(self, points: Matrix, up_to: float) -> Matrix:
        """From the members' boxes. Those over `up_to` may be infinite."""
        close = self._close_to(points, up_to)
        distances, candidates = np.full(points.shape[1], math.inf), points.take(close, axis=1)
        distances[close] = np.min([each.box_distances(candidates) for each in self.members] or math.inf, axis=0)
        return distances

    def hides(self, eye: Matrix | None, points: Matrix) -> np.ndarray:
        is_hidden = np.zeros(points.shape[1], bool)
        if eye is not None and points.size:
            for member in self.members:
                is_hidden |= member.hides(eye, points)
        return is_hidden


def _reach_of(kinematics: Kinematics, ranges: Matrix, node: int, mount: int) -> tuple[Matrix, float]:
    """The first joint on the way from the node `mount` to another, in that, and how far from there the other can be."""
    if node == mount:
        return np.zeros(3), 0.0
    distance, joint = 0.0, kinematics.nodes[node]
    while True:
        if joint.slides:
            distance += np.abs(joint.multiplier * ranges[joint.source] + joint.offset).max()
        if joint.parent in (0, mount):
            return joint.node_in_parent[:3, 3], distance
        distance, joint = distance + math.hypot(*joint.node_in_parent[:3, 3]), kinematics.nodes[joint.parent]


class Body:
    """Places parts by the joints. `positions` has all the model's sources, with NaN for those never reported."""

    def __init__(self, robot: Robot) -> None:
        self._kinematics = kinematics = robot.model.kinematics
        self._mount = robot.model.base_count  # the node of a mobile base, or else the base
        self._wheeled = robot.model.wheeled_link
        self._ranges = np.array([range_of(robot, source) for source in range(len(kinematics.sources))])
        self._volumes: dict[int, tuple[Form, Volume]] = {}  # by the identity of the form, which is so kept alive

    def keep_only(self, parts: Sequence[Part]) -> None:
        """Make the volumes of these, and drop the others."""
        known = self._volumes
        self._volumes = {id(part.form): known.get(id(part.form)) or (part.form, Volume(part.form)) for part in parts}

    def can_move(self, part: Part) -> bool:
        return self._kinematics.attachments[part.link][0] > 0

    def reach(self, parts: Sequence[Part], positions: Matrix) -> tuple[Matrix, float]:
        """A ball that holds those of them that can move, and every joint, in any posture. A mobile base stays."""
        kinematics = self._kinematics
        extents = dict.fromkeys(range(max(self._mount, 1), len(kinematics.nodes)), 0.0)
        for part in filter(self.can_move, parts):
            node, link_in_node = self._kinematics.attachments[part.link]
            corners = Standing(self._volumes[id(part.form)][1], link_in_node @ part.placement, 0.0).corners
            extents[node] = max(extents[node], np.linalg.norm(corners, axis=0).max())
        roots, distances = zip(
            *(_reach_of(kinematics, self._ranges, node, self._mount) for node in extents), strict=True
        )
        centre = 0.5 * (np.min(roots, axis=0) + np.max(roots, axis=0))
        radius = float((np.linalg.norm(roots - centre, axis=1) + distances + [*extents.values()]).max())
        if self._mount:
            (wheeled,) = kinematics.poses(positions[: self._mount], [self._wheeled])
            centre = (wheeled @ np.linalg.solve(kinematics.attachments[self._wheeled][1], [*centre, 1.0]))[:3]
        return centre, radius

    def place(self, parts: Sequence[Part], positions: Matrix, margin: float) -> Group:
        """A part that an unreported joint moves stands in several places."""
        return Group([*self._place(parts, positions, margin)])

    def _place(self, parts: Sequence[Part], positions: Matrix, margin: float) -> Iterator[Standing]:
        unknown = set(np.flatnonzero(np.isnan(positions)).tolist())
        for share in _GUESSES:
            guess = np.where(np.isnan(positions), self._ranges @ (1.0 - share, share), positions)
            for part, pose in zip(parts, self._kinematics.poses(guess, [part.link for part in parts]), strict=True):
                yield Standing(self._volumes[id(part.form)][1], pose @ part.placement, margin)
            if not (parts := [part for part in parts if unknown & self._kinematics.sources_moving(part.link)]):
                return
