"""Shapes as the convex solids that coal measures."""

import itertools
import math
from typing import Any, NamedTuple

import coal
import numpy as np

from ..errors import DescriptionError, brief
from .poses import Matrix
from .shapes import Index, Shape

# Share of a mesh's size by which its points are shaken. Coal walks a hull's edges, and takes at most 255 at a
# corner; unshaken, a flat round face becomes one fan of triangles, and a flat mesh has no hull at all.
_SHAKE = 1e-7
_SIDES = 48  # of the prism that stands for a cylinder; it is 0.2% wider
_FEW = 4 * _SIDES  # points, among which every two may count as an edge: enough for a cylinder at two places
_MANY = 20_000  # points, above which the exact hull may take long to build and to measure
_MOST_CORNERS = 2000  # of the hull of so many; that makes a ball 0.3% wider
_MOST_GROWTH = 1.005  # a hull that would grow by more keeps all its corners
_BATCH = 32  # points that are held against all faces at once; more would not fit the processor's cache


class Form(NamedTuple):
    """In plain numbers: a box, a cylinder, a hull, a half space or a compound, and all within `padding` of that."""

    kind: str
    half_size: tuple[float, ...] = (0.0, 0.0, 0.0)
    padding: float = 0.0
    corners: Matrix = np.empty((0, 3))
    edges: np.ndarray = np.empty((0, 2), dtype=int)  # between a hull's corners, each both ways round, sorted
    index: Index | None = None  # type: ignore[assignment]


class Solid(NamedTuple):
    name: str
    geometry: Any  # for a compound, a box that holds it
    radius: float  # about its origin, which lies inside it
    placement: Matrix  # in its link, or for an obstacle in the base
    form: Form
    aliases: tuple[str, ...] = ()  # of a stand-in: links whose allowed contacts hold for it too
    velocity: tuple[float, ...] | None = None  # as a shape's

    @property
    def is_empty(self) -> bool:
        return self.form.index is not None and not len(self.form.index.items)

    def __deepcopy__(self, memo: dict[int, object]) -> "Solid":
        return self


def load_mesh(shape: Shape, tree: Any = coal.NODE_TYPE.BV_AABB) -> Any:
    """Coal's model, scaled. It always builds a tree, and this one is the quickest to build."""
    try:
        return coal.MeshLoader(tree).load(str(shape.mesh), np.array(shape.size))
    except (ValueError, RuntimeError):
        owner = f"link {brief(shape.link)}: " if shape.link else ""
        raise DescriptionError(f"{owner}mesh {brief(str(shape.mesh))} is unreadable") from None


def vertices_of(mesh: Any) -> Matrix:
    return np.array(mesh.vertices()).reshape(-1, 3)


def faces_of(mesh: Any) -> np.ndarray:
    return np.array([(face[0], face[1], face[2]) for face in map(mesh.tri_indices, range(mesh.num_tris))])


def read_triangles(shape: Shape) -> tuple[Matrix, np.ndarray]:
    """A mesh's vertices, scaled, and its faces."""
    mesh = load_mesh(shape)
    return vertices_of(mesh), faces_of(mesh)


def convex_hull(points: Matrix, options: str = "") -> Any:
    """SciPy's, as ROS builds coal without qhull."""
    from scipy.spatial import ConvexHull  # slow to import, and only meshes need it

    points = np.resize(points, (max(len(points), 4), 3))
    shaken = points + _SHAKE * np.ptp(points) * np.random.default_rng(0).uniform(-1, 1, points.shape)
    return ConvexHull(shaken, qhull_options=options)


def _distinct(points: Matrix) -> Matrix:
    """As `np.unique` by rows, which is several times slower."""
    points = points[np.lexsort(points.T[::-1])]
    return points[np.diff(points, axis=0, prepend=math.nan).any(axis=1)]


def _fewer(points: Matrix) -> Matrix:
    """Points whose hull holds these: the most prominent ones, moved outward until it does."""
    if len(points) <= _MANY:
        return points
    centre = points.mean(axis=0)
    rounded = np.linalg.qr(points - centre)[0]  # stretched to be equally wide in all directions, as all grow alike
    hull = convex_hull(rounded, f"Q9 TA{_MOST_CORNERS}")  # add the furthest point, so many times
    if not (hull.equations[:, 3] < 0.0).all():  # the centre is not inside
        return points
    faces = np.ascontiguousarray((hull.equations[:, :3] / -hull.equations[:, 3:]).T)  # a point on one gives 1
    growth = max((rounded[first : first + _BATCH] @ faces).max() for first in range(0, len(points), _BATCH))
    return centre + max(growth, 1.0) * (points[hull.vertices] - centre) if growth <= _MOST_GROWTH else points


def _edges_of(faces: np.ndarray) -> np.ndarray:
    ends, count = faces.reshape(-1, 3)[:, list(itertools.permutations(range(3), 2))].reshape(-1, 2), faces.max() + 1
    return np.column_stack(np.divmod(np.unique(ends @ (count, 1)), count))  # sorting rows is ten times slower


def hull_form(points: Matrix) -> Form:
    if len(points) <= _FEW:
        return Form("hull", corners=points, edges=np.argwhere(~np.eye(len(points), dtype=bool)))
    hull = convex_hull(points)
    used, faces = np.unique(hull.simplices, return_inverse=True)
    return Form("hull", corners=hull.points[used], edges=_edges_of(faces))


def hull_of(shape: Shape, points: Matrix) -> Solid:
    """Around points of a mesh."""
    corners, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    try:
        hull = convex_hull(_fewer(_distinct(points)))
        used, faces = np.unique(hull.simplices, return_inverse=True)
        centre = hull.points[used].mean(axis=0)
        corners.extend(list(hull.points[used] - centre))
        triangles.extend([coal.Triangle(*face) for face in faces.reshape(-1, 3).tolist()])
        geometry = coal.Convex(corners, triangles)
    except (ValueError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0][:100]
        raise DescriptionError(
            f"link {brief(shape.link)}: mesh {brief(str(shape.mesh))} has no hull ({reason})"
        ) from None
    placement = shape.shape_in_link.copy()
    placement[:3, 3] += placement[:3, :3] @ centre
    form = Form("hull", corners=hull.points[used] - centre, edges=_edges_of(faces))
    return Solid(shape.link, geometry, float(np.linalg.norm(form.corners, axis=1).max()), placement, form)


def solid_of(shape: Shape, name: str) -> Solid:
    if shape.kind == "mesh":
        return hull_of(shape, vertices_of(load_mesh(shape)))
    size, placement = shape.size, shape.shape_in_link
    if index := shape.index:
        sides, placement = index.extent[1] - index.extent[0] + 2.0 * index.padding + _SHAKE, placement.copy()
        placement[:3, 3] += placement[:3, :3] @ index.centre
        geometry, radius, form = coal.Box(*sides), 0.5 * math.hypot(*sides), Form("compound", index=index)
    elif shape.kind == "box":
        geometry, radius = coal.Box(*size), 0.5 * math.hypot(*size)
        form = Form("box", tuple(0.5 * side for side in size))
    elif shape.kind == "sphere":
        geometry, radius = coal.Sphere(*size), size[0]
        form = Form("box", padding=size[0])
    elif shape.kind == "capsule":
        geometry, radius = coal.Capsule(*size), size[0] + 0.5 * size[1]
        form = Form("box", (0.0, 0.0, 0.5 * size[1]), size[0])
    else:
        geometry, radius = coal.Cylinder(*size), size[0] + 0.5 * size[1]
        form = Form("cylinder", (size[0], size[0], 0.5 * size[1]))
    return Solid(name, geometry, radius, placement, form, velocity=shape.velocity)


def floor_at(height: float) -> Solid:
    placement = np.eye(4)
    placement[2, 3] = height
    return Solid("floor", coal.Halfspace(np.array([0.0, 0.0, 1.0]), 0.0), math.inf, placement, Form("half space"))


def outline(solid: Solid) -> tuple[Matrix, float]:
    """Points in the solid's frame, and a radius: the hull of such balls holds the solid."""
    geometry = solid.geometry
    if isinstance(geometry, coal.Sphere):
        return np.zeros((1, 3)), geometry.radius
    if isinstance(geometry, coal.Capsule):
        return np.outer((-1, 1), (0.0, 0.0, geometry.halfLength)), geometry.radius
    if isinstance(geometry, coal.Box):
        return np.array(list(itertools.product((-1, 1), repeat=3))) * geometry.halfSide, 0.0
    if isinstance(geometry, coal.Cylinder):
        rim = geometry.radius / math.cos(math.pi / _SIDES) * np.exp(1j * math.tau * np.arange(_SIDES) / _SIDES)
        return np.array([(p.real, p.imag, end * geometry.halfLength) for p in rim for end in (-1, 1)]), 0.0
    return np.array(geometry.points()), 0.0


def transform_of(pose: Matrix) -> Any:
    return coal.Transform3s(pose[:3, :3].copy(), pose[:3, 3].copy())


class Placed:
    """A solid somewhere in the base."""

    def __init__(self, solid: Solid, pose: Matrix) -> None:
        self.solid, self.centre = solid, pose[:3, 3].tolist()
        self.transform = transform_of(pose)

    def measure(self, other: "Placed") -> Any:
        """Coal's result: `min_distance`, negative in overlap; the `normal` toward the other; the nearest points."""
        result = coal.DistanceResult()
        shapes = (self.solid.geometry, self.transform, other.solid.geometry, other.transform)
        coal.distance(*shapes, coal.DistanceRequest(), result)
        return result

    def distance_to(self, other: "Placed", exact_below: float) -> float:
        """Beyond `exact_below` it may be a lower bound, which is far cheaper."""
        at_least = math.dist(self.centre, other.centre) - self.solid.radius - other.solid.radius
        return at_least if at_least >= exact_below else self.measure(other).min_distance

    def is_clear_of(self, other: "Placed", clearance: float) -> bool:
        return self.distance_to(other, clearance) >= clearance
