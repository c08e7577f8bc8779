"""Meshes and clouds. Coal or brute force judges the distances."""

import copy
import itertools
import pickle
import threading

import coal
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from test_crowd import FINGERTIPS, TIP, among, beads, gantry

from benchmarks.crowd import ALONG, DOWN
from benchmarks.loop import moved, reported
from benchmarks.robots import READY, panda, vendor_ur5e
from ros_dls_ik import Box, DlsError, Mesh, Points, Servo, Status, solve_ik
from ros_dls_ik.control.compounds import obstacle_from_entry
from ros_dls_ik.control.index import MAX_POINTS, index_of
from ros_dls_ik.kernel.guard.shapes.pairs import SPARE_PAIRS
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.solids import transform_of


def sheet(corner, along, across, cells=1):
    """A parallelogram's triangles, as N x 3 x 3."""
    unit = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]])
    grid = np.array(list(itertools.product(range(cells), repeat=2)))[:, None, None] + unit
    return corner + grid.reshape(-1, 3, 2) / cells @ np.array([along, across], float)


def bin_of(width, depth, cells=1):
    """Open at the top, with the middle of its bottom at the origin."""
    x, y, z = np.diag([width, width, depth])
    low = -(x + y) / 2
    sides = (low, x, y), (low, x, z), (low, y, z), (low + x, y, z), (low + y, x, z)
    return np.concatenate([sheet(*side, cells) for side in sides])


def indexed(triangles):
    return triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)


def sampled(triangles, count, random):
    chosen = triangles[random.integers(len(triangles), size=count)]
    return np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), count), chosen)


def tree_of(triangles):
    vertices, faces = indexed(triangles)
    tree = coal.BVHModelOBBRSS()
    tree.beginModel(len(faces), len(vertices))
    tree.addVertices(vertices)
    tree.addTriangles(faces)
    tree.endModel()
    return tree


def gap(first, first_pose, second, second_pose):
    poses = transform_of(first_pose), transform_of(second_pose)
    return coal.distance(first, poses[0], second, poses[1], coal.DistanceRequest(), coal.DistanceResult())


def gap_to_arm(robot, q, tree, pose):
    model = collision_model(robot)
    solids = [model.solids[shape] for shape in model.moving]
    return min(gap(tree, pose, each.geometry, robot.pose(q, each.name) @ each.placement) for each in solids)


def bumpy(random, cells):
    triangles = sheet((-0.3, -0.3, 0), (0.6, 0, 0), (0, 0.6, 0), cells)
    waves = random.uniform(5, 25, 2)
    triangles[..., 2] = 0.04 * np.sin(waves[0] * triangles[..., 0]) * np.cos(waves[1] * triangles[..., 1])
    return triangles


@pytest.mark.parametrize("corners", [1, 2, 3])
@pytest.mark.parametrize("spread", [(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_each_box_of_a_tree_holds_its_items(corners, spread):
    random = np.random.default_rng(corners)
    items = (random.normal(size=(3000, 1, 3)) ** 3 + 0.05 * random.normal(size=(3000, corners, 3))) * spread
    items = np.sort(items, axis=1) if corners == 2 else items @ Rotation.random(random_state=1).as_matrix() + 5
    index = index_of(items)
    assert np.allclose(np.sort((index.items + index.centre).ravel()), np.sort(items.ravel()))
    for box, (first, last, inner, _) in zip(index.boxes, index.spans, strict=True):
        points = index.items[first:last]
        if corners == 2:
            points = points[:, list(itertools.product((0, 1), repeat=3)), range(3)]
        assert np.abs(box[:3, :3].T @ box[:3, :3] - np.eye(3)).max() < 1e-8
        assert (np.abs((points - box[:3, 3]) @ box[:3, :3]) <= box[3, :3] + 1e-7).all()
        assert not inner or (index.spans[inner, 0], index.spans[inner + 1, 1]) == (first, last)
    assert corners == 2 or all(spread) or index.boxes[0, 3, :3].min() < 1e-4


@pytest.mark.parametrize("load", [panda, vendor_ur5e])
def test_the_distance_to_a_mesh_is_coals_as_the_arm_and_the_mesh_move(load):
    robot, random, errors = load(), np.random.default_rng(0), []
    servo, q = reported(Servo(robot)), robot.home
    for triangles in (bumpy(random, 20), bin_of(0.4, 0.3, 5), random.normal(size=(40, 3, 3)) * 0.05):
        tree, mesh = tree_of(triangles), Mesh(indexed(triangles))
        for _ in range(12):
            pose = moved(np.eye(4), np.r_[robot.pose(q)[:3, 3] + random.uniform(-0.4, 0.4, 3), random.normal(size=3)])
            placed = copy.copy(mesh)
            object.__setattr__(placed, "shape", mesh.shape._replace(shape_in_link=pose))
            servo.set_obstacles({"it": placed})
            stride = random.normal(size=len(q)) * 0.001
            for _ in range(30):
                out = servo.step(q := q + stride)
            exact = gap_to_arm(robot, q, tree, pose)
            errors += [out.distance - exact] if exact > 1e-3 else []
            assert exact > 0 or out.distance <= 0
    assert len(errors) > 12 and min(errors) > -1.5e-3 and max(errors) < 2e-5
    servo.set_obstacles({})
    assert servo.core.arm.contacts.spare_count == SPARE_PAIRS


@pytest.mark.parametrize(("count", "radius"), [(1, 0.01), (7, 0.05), (300, 0.0), (20_000, 0.003), (20_000, 0.01)])
def test_the_distance_to_a_cloud_is_never_overstated_and_within_its_grain(count, radius):
    random = np.random.default_rng(count)
    servo = Servo(gantry("", beads([(0, 0, 0)], 0.02)))
    for _ in range(10):
        points = sampled(bumpy(random, 8), count, random) + random.normal(size=(count, 3)) * 0.002 - (0, 0, 0.2)
        servo.set_obstacles({"cloud": Points(points, radius)})
        servo.reset()
        x, z = random.uniform(-0.2, 0.2), random.uniform(-0.1, 0.2)
        exact = np.linalg.norm(points - (x, 0, z), axis=1).min() - radius - 0.02
        assert exact - min(radius, 0.01) - 1e-3 < servo.step([x, z]).distance < exact + 1e-6


@pytest.mark.parametrize("cells", [1, 40])
def test_the_hand_goes_into_a_bin_and_stops_at_its_bottom_and_its_wall(cells):
    triangles, pose = bin_of(0.36, 0.15, cells), moved(np.eye(4), np.r_[TIP[:2], FINGERTIPS - 0.2, 0, 0, 0.3])
    run, tree = among({"bin": Mesh(indexed(triangles), pose)}), tree_of(triangles)
    run.servo.command_twist(DOWN)
    assert TIP[2] - run.poses(run.run(1.5))[-1, 2, 3] == pytest.approx(0.18, abs=1e-3)
    run.servo.command_twist(3 * ALONG)
    assert 0.02 < run.poses(run.run(1.0))[-1, 1, 3] - TIP[1] < 0.1
    gaps = [gap_to_arm(panda(), q, tree, pose) for q in run.positions[::50]]
    assert 0.019 < min(gaps) < 0.021 and run.out.nearest_pair[1] == "bin" and not run.flags & Status.OVERLOADED


def tiles(height):
    cells = itertools.product(range(-3, 4), range(-4, 16))
    return {f"{x} {y}": Box((0.03,) * 3, (TIP[0] + 0.03 * x, 0.03 * y, height - 0.015)) for x, y in cells}


@pytest.mark.parametrize("kind", ["mesh", "tiles"])
def test_a_twist_slides_at_full_speed_over_the_seams_of_a_flat_surface(kind):
    height = FINGERTIPS - 0.05
    triangles = sheet((0.2, -0.3, height), (0.5, 0, 0), (0, 0.9, 0), 37)
    run = among({"table": Mesh(indexed(triangles))} if kind == "mesh" else tiles(height))
    run.servo.command_twist(DOWN)
    run.run(1.2)
    run.servo.command_twist(ALONG)
    end = run.poses(run.run(2.0))[-1, :3, 3]
    assert end - TIP == pytest.approx((0, 0.2, -0.03), abs=4e-3) and run.out.distance > 0.019


def test_a_pose_target_slides_along_a_noisy_cloud_that_keeps_being_replaced():
    random, height = np.random.default_rng(1), FINGERTIPS - 0.1
    plane = sheet((0.2, -0.3, height), (0.5, 0, 0), (0, 0.9, 0))
    clouds = [Points(sampled(plane, 20_000, random) + random.normal(size=(20_000, 3)) * 0.002) for _ in range(9)]
    run = among({})
    for frame in range(120):
        run.servo.set_obstacles({"cloud": clouds[frame % 9]})
        run.servo.command_pose(moved(panda().pose(READY), (0, max(frame - 45, 0) / 300, -0.1, 0, 0, 0)))
        run.run(0.033)
    path = run.poses(slice(None))[:, :3, 3]
    assert 0.028 < 0.1 - (TIP[2] - path[:, 2].min()) < 0.04 and path[-1, 1] > 0.22
    assert not run.flags & Status.OVERLOADED


def test_a_carried_cup_goes_over_a_post_and_a_carried_mesh_meets_a_mesh():
    cup = Mesh(indexed(bin_of(0.16, 0.15, 6) * (1, 1, -1)), link="tool0")
    post = sheet((-0.01, -0.01, -0.3), (0.02, 0, 0), (0, 0.02, 0), 4)
    for obstacle in (Box((0.02, 0.02, 0.4), (0, 0, -0.5)), Mesh(indexed(post))):
        run = among({"cup": cup, "post": obstacle}, gantry("", beads([(0, 0, 0.1)], 0.01)))
        run.servo.command_joint_velocities([0, -0.5])
        run.run(2.5)
        run.servo.command_joint_velocities([0.5, 0])
        run.run(1.0)
        assert run.positions[-1] == pytest.approx((0.05, -0.28), abs=1e-3) and run.out.nearest_pair == ("cup", "post")


def test_fingers_that_may_touch_a_cloud_enter_it_and_the_hand_does_not():
    points = sampled(sheet((0.2, -0.3, FINGERTIPS - 0.1), (0.5, 0, 0), (0, 0.6, 0)), 5000, np.random.default_rng(0))
    run, ends = among({"cloud": Points(points)}), []
    for allowed in ([], [(f"panda_{side}finger", "cloud") for side in ("left", "right")]):
        run.servo.set_allowed_contacts(allowed)
        run.servo.command_twist(DOWN)
        ends.append(TIP[2] - run.poses(run.run(1.2))[-1, 2, 3])
    assert ends[0] == pytest.approx(0.07, abs=2e-3) and 0.09 < ends[1] < 0.13


def test_inside_a_dense_cloud_it_stands_says_so_and_is_free_once_that_is_gone():
    run = among({"fog": Points(TIP + np.random.default_rng(0).uniform(-0.1, 0.1, (50_000, 3)))})
    run.servo.command_twist(DOWN)
    assert np.abs(run.poses(run.run(0.03))[:, :3, 3] - TIP).max() < 1e-4
    assert run.out.status & Status.COLLISION and run.out.status & Status.OVERLOADED and run.out.distance < 0
    run.servo.set_obstacles({"fog": Points(np.empty((0, 3)))})
    assert TIP[2] - run.poses(run.run(0.3))[-1, 2, 3] > 0.05


def test_a_copy_among_compounds_goes_on_as_the_original_does():
    run = among({"bin": Mesh(indexed(bin_of(0.36, 0.15, 9)), (*TIP[:2], FINGERTIPS - 0.2)), "dot": Points([(1, 1, 1)])})
    run.servo.command_twist(DOWN + ALONG)
    run.run(0.3)
    ends = []
    for servo in (copy.deepcopy(run.servo), pickle.loads(pickle.dumps(run.servo)), run.servo):
        q = run.positions[-1]
        for _ in range(500):
            q = q + servo.step(q).velocity * 0.001
        servo.set_obstacles({"dot": Points([(1, 1, 0)])})
        ends.append([*q, servo.step(q).distance])
    assert ends[0] == ends[1] == ends[2]


def test_solve_ik_reaches_into_a_bin_but_not_through_its_bottom():
    triangles, pose = bin_of(0.4, 0.15, 4) + np.r_[TIP[:2], FINGERTIPS - 0.2], panda().pose(READY)
    for obstacle in (Mesh(indexed(triangles)), Points(sampled(triangles, 20_000, np.random.default_rng(0)))):
        for depth, is_free in ((0.15, True), (0.19, False)):
            target = moved(pose, (0, 0, -depth, 0, 0, 0))
            assert solve_ik(panda(), target, obstacles={"bin": obstacle}, max_iterations=500).converged == is_free


def test_a_file_is_scaled_and_placed_by_its_origin_and_read_again_only_if_it_changed(tmp_path):
    def write(height):
        corners = "".join(f"v {x} {y} {height}\n" for x, y in ((-500, -500), (500, -500), (500, 500), (-500, 500)))
        file.write_text(corners + "f 1 2 3 4\n")

    file, servo = tmp_path / "plate ü.obj", Servo(gantry("", beads([(0, 0, 0)], 0.02)))
    write(-100)
    entry = {"type": "mesh", "file": str(file), "scale": 0.001, "position": [0, 0, -0.2]}
    meshes = [Mesh(file, (0, 0, -0.2), 0.001), obstacle_from_entry(entry)]
    write(-2000)
    meshes.append(Mesh(f"file://{file}", scale=(0.001, 0.001, 0.0001)))
    assert meshes[0].shape.index is meshes[1].shape.index
    for mesh, distance in zip(meshes, (0.28, 0.28, 0.18), strict=True):
        servo.set_obstacles({"plate": mesh})
        assert servo.step([0, 0]).distance == pytest.approx(distance, abs=1e-3)


def test_points_that_are_not_finite_are_passed_over_and_the_users_array_is_left_alone():
    image = np.full((4, 5, 3), np.nan, np.float32)
    image[1, 2], image[3, 3] = (0, 0, -0.5), (np.inf, 0, 0)
    servo, kept = Servo(gantry("", beads([(0, 0, 0)], 0.02))), image.copy()
    servo.set_obstacles({"cloud": Points(image), "none": Points([])})
    assert servo.step([0, 0]).distance == pytest.approx(0.47) and np.array_equal(image, kept, equal_nan=True)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Points(np.zeros((5, 2))), "N x 3"),
        (lambda: Points([[1, 2, 3], [1, 2]]), "N x 3"),
        (lambda: Points(np.broadcast_to(0.0, (MAX_POINTS + 1, 3))), "2,000,000 is the most"),
        (lambda: Points([(1e9, 0, 0)]), "within 10000 m"),
        (lambda: Points([(0, 0, 0)], -1), "radius"),
        (lambda: Mesh("no/such.stl"), "not found"),
        (lambda: Mesh(__file__), "unreadable"),
        (lambda: Mesh(np.eye(3)), r"\(vertices, faces\)"),
        (lambda: Mesh((np.eye(3), [(0, 1, 3)])), "its 3 vertices"),
        (lambda: Mesh((np.eye(3), [(0, 1, -1)])), "its 3 vertices"),
        (lambda: Mesh((np.eye(3), [(0, 1, 2, 0)])), "face of 3"),
        (lambda: Mesh((np.eye(3) * np.nan, [(0, 1, 2)])), "finite"),
        (lambda: Mesh((np.eye(3), [(0, 1, 2)]), scale=0), "scale"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(DlsError, match=cause):
        make()


def test_other_threads_run_while_a_tree_is_built(monkeypatch):
    """The build counts its boxes, so a count between the first and the last was read while it ran."""
    from ros_dls_ik.control import index

    indexing, counts = index.Indexing(items=0, item_corners=0, boxes=0), set()
    monkeypatch.setattr(index, "Indexing", lambda **_: indexing)
    thread = threading.Thread(target=Points, args=[np.random.default_rng(0).normal(size=(300_000, 3))])
    thread.start()
    while thread.is_alive():
        counts.add(indexing.box_count)
    assert len(counts) > 2
