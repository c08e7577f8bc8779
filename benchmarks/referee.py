"""Judges of distance that share nothing with the servo but the URDF: Pinocchio reads it, and meshes stay triangles."""

import functools
import itertools
import re
from typing import Any

import coal
import numpy as np
import pinocchio as pin

from ros_dls_ik import Robot
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.packages import find_mesh

FREE_SPACE = 0.05  # m


class _Shapes:
    def __init__(self, robot: Robot) -> None:
        description = robot.model.description
        text = re.sub(
            r'(<mesh[^>]*filename=")([^"]*)', lambda m: f"{m[1]}{find_mesh(m[2], description.folder)}", description.text
        )
        self._robot, self._model = robot, pin.buildModelFromXML(text)
        self._shapes = pin.buildGeomFromUrdfString(self._model, text, pin.GeometryType.COLLISION)
        self._data = self._model.createData()
        self._links = [self._model.frames[shape.parentFrame].name for shape in self._shapes.geometryObjects]

    def _configuration(self, q: np.ndarray) -> np.ndarray:
        """Joints off the chain are at zero, or at the nearest limit."""
        model, kinematics = self._model, self._robot.model.kinematics
        given = dict(zip(kinematics.sources, np.r_[q, kinematics.neutral[len(q) :]], strict=True))
        motion = np.zeros(model.nv)
        for name, (leader, gear, offset) in self._robot.model.description.couplings.items():
            motion[model.idx_vs[model.getJointId(name)]] = gear * given[leader] + offset
        return pin.integrate(model, pin.neutral(model), motion)


class Referee(_Shapes):
    """Among obstacles. Of the robot's own links it watches those from which the servo asks the whole clearance."""

    def __init__(self, robot: Robot, clearance: float = 0.02) -> None:
        super().__init__(robot)
        ours, links = collision_model(robot), self._links
        names = {pair: (ours.solids[pair[0]].name, ours.solids[pair[1]].name) for pair in ours.self_pairs}
        close = {names[pair] for pair, most in ours.most_clearance.items() if most < 0.9 * clearance}
        checked = set(names.values()) - close
        for a, b in np.ndindex(len(links), len(links)):
            if (links[a], links[b]) in checked:
                self._shapes.addCollisionPair(pin.CollisionPair(a, b))
        self._moving = [i for i, shape in enumerate(self._shapes.geometryObjects) if shape.parentJoint > 0]
        self.set_obstacles({})

    def set_obstacles(self, obstacles: dict[str, Any]) -> None:
        self._scene = self._shapes.copy()
        for name, obstacle in obstacles.items():
            shape = obstacle.shape
            solid = getattr(coal, shape.kind.title())(*shape.size)
            index = self._scene.addGeometryObject(pin.GeometryObject(name, 0, pin.SE3(shape.shape_in_link), solid))
            for link in self._moving:
                self._scene.addCollisionPair(pin.CollisionPair(link, index))
        self._results = self._scene.createData()

    def distance(self, q: np.ndarray) -> float:
        nearest = pin.computeDistances(self._model, self._data, self._scene, self._results, self._configuration(q))
        return self._results.distanceResults[nearest].min_distance


class PairReferee(_Shapes):
    """Between the links that the chain moves, and a ball or else the links that only other joints move."""

    def __init__(self, robot: Robot, ball: Any = None) -> None:
        super().__init__(robot)
        sources = [robot.model.kinematics.sources_moving(link) for link in self._links]
        ours = [index for index, each in enumerate(sources) if each and min(each) < len(robot.home)]
        theirs = [index for index, each in enumerate(sources) if each and index not in ours]
        for pair in itertools.product(ours, theirs if ball is None else [self._shapes.addGeometryObject(ball)]):
            self._shapes.addCollisionPair(pin.CollisionPair(*pair))
        self._results = self._shapes.createData()

    def gap(self, positions: np.ndarray, centre: np.ndarray | None = None) -> float:
        if centre is not None:
            self._shapes.geometryObjects[-1].placement.translation = centre
        q = self._configuration(positions)
        nearest = pin.computeDistances(self._model, self._data, self._shapes, self._results, q)
        return self._results.distanceResults[nearest].min_distance


class SelfReferee(_Shapes):
    """Watches all links that are not neighbours, not in the SRDF, and not in contact in 70% of all postures."""

    def __init__(self, robot: Robot, postures: int = 400) -> None:
        super().__init__(robot)
        joints = [shape.parentJoint for shape in self._shapes.geometryObjects]

        def carrier(joint: int) -> int:
            parent = self._model.parents[joint]
            return parent if parent in joints or parent == 0 else carrier(parent)

        for a, b in itertools.combinations(range(len(joints)), 2):
            if robot.model.srdf is None:
                wanted = carrier(max(joints[a], joints[b])) != min(joints[a], joints[b])
            else:
                wanted = robot.model.srdf.wants_checked(self._links[a], self._links[b])
            if wanted and joints[a] != joints[b]:
                self._shapes.addCollisionPair(pin.CollisionPair(a, b))
        self._results = self._shapes.createData()
        self.names = [(self._links[pair.first], self._links[pair.second]) for pair in self._shapes.collisionPairs]
        self._postures = np.random.default_rng(12345).uniform(*robot.model.span, (postures, len(robot.home)))
        contacts = np.array([self._contacts(q) for q in self._postures])
        by_links = {name: contacts[:, [other == name for other in self.names]].any(axis=1) for name in set(self.names)}
        self._watched = np.array([by_links[name].mean() < 0.7 for name in self.names])
        self._can_touch = np.flatnonzero(self._watched & contacts.any(axis=0)).tolist()
        self.colliding_postures = self._postures[(contacts & self._watched).any(axis=1)]

    def _contacts(self, q: np.ndarray) -> np.ndarray:
        pin.computeCollisions(self._model, self._data, self._shapes, self._results, self._configuration(q), False)
        return np.array([result.isCollision() for result in self._results.collisionResults])

    def touching(self, q: np.ndarray) -> list[tuple[str, str]]:
        return [self.names[pair] for pair in np.flatnonzero(self._contacts(q) & self._watched)]

    def _distances(self, q: np.ndarray) -> np.ndarray:
        pin.updateGeometryPlacements(self._model, self._data, self._shapes, self._results, self._configuration(q))
        return np.array([pin.computeDistance(self._shapes, self._results, p).min_distance for p in self._can_touch])

    @functools.cached_property
    def _roomy(self) -> np.ndarray:
        return np.minimum(FREE_SPACE, 0.75 * np.median([self._distances(q) for q in self._postures[:30]], axis=0))

    def is_free_space(self, q: np.ndarray) -> bool:
        """Links that can touch are 50 mm apart, or three quarters of their median distance if that is less."""
        return not self.touching(q) and bool((self._distances(q) >= self._roomy).all())


class CrowdReferee(Referee):
    """Among hundreds of obstacles, where only the pairs that could be nearer than `_NEAR` are measured each time."""

    _NEAR = 0.05  # m
    _LEVER = 1.5  # m that a point of these arms is from a joint, at most

    def __init__(self, robot: Robot, obstacles: dict[str, Any]) -> None:
        super().__init__(robot)
        self._shapes.removeAllCollisionPairs()
        self.set_obstacles(obstacles)

    def distances(self, q: np.ndarray) -> np.ndarray:
        """From the arm to each obstacle."""
        self.distance(q)
        return np.reshape([pair.min_distance for pair in self._results.distanceResults], (-1, len(self._moving))).min(1)

    def least_distance(self, positions: np.ndarray) -> float:
        """Along a path, looked at every 2 mm of any point's travel; at most `_NEAR`."""
        travel = np.cumsum(self._LEVER * np.abs(np.diff(positions, axis=0, prepend=positions[:1])).sum(axis=1))
        due, least = np.zeros(len(self._scene.collisionPairs)), self._NEAR
        for index in np.unique(travel // 0.002, return_index=True)[1]:
            q = self._configuration(positions[index])
            pin.updateGeometryPlacements(self._model, self._data, self._scene, self._results, q)
            for pair in np.flatnonzero(due <= travel[index]).tolist():
                distance = pin.computeDistance(self._scene, self._results, pair).min_distance
                least = min(least, distance)
                due[pair] = travel[index] + distance - least
        return least
