"""The viewer, with real nodes and a real browser."""

import contextlib
import http.client
import math
import os
import re
import shutil
import socket
import sys
from html import escape
from urllib.parse import urlsplit

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.time import Time
from std_msgs.msg import Empty

from ros_dls_ik import Box, Robot, Status
from ros_dls_ik.control.feedback import Feedback
from ros_dls_ik.viewer.geometry import looks_of, manipulability, nearest_points
from ros_dls_ik.viewer.readout import WORDS

pytestmark = pytest.mark.once

VIEWER = "ros_dls_ik.viewer.node"
HOSTILE = "<img src=x onerror=window.hacked=1>**a**/../{1+1}"
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BOX = '<collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision>'


def mesh(file):
    return f'<visual><geometry><mesh filename="{file}" scale="0.1 0.1 0.2"/></geometry></visual>'


def write_arm(folder, prefix=""):
    """A chain whose links have a mesh, a lost mesh and a box, a broken mesh, and nothing."""
    (folder / "part.obj").write_text(TETRAHEDRON)
    (folder / "broken.stl").write_text("not a mesh")
    bodies, name = [mesh("part.obj") + BOX, mesh("lost.stl") + BOX, mesh("broken.stl"), ""], escape(prefix)
    links = [f'<link name="{name}link{i}">{body}</link>' for i, body in enumerate(bodies)]
    joints = [
        f'<joint name="{name}joint{i}" type="revolute"><parent link="{name}link{i}"/><child link="{name}link{i + 1}"/>'
        '<origin xyz="0 0 0.3"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" velocity="1" effort="1"/></joint>'
        for i in range(3)
    ]
    (folder / "arm.urdf").write_text(f'<robot name="{name}arm">{"".join(links + joints)}</robot>')
    return str(folder / "arm.urdf")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
        sandbox = os.geteuid() != 0  # Chromium has none for root
        chromium = playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=sandbox)
        with contextlib.closing(chromium):
            yield chromium


@pytest.fixture
def tab(browser):
    with contextlib.closing(browser.new_context(viewport={"width": 720, "height": 640})) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def start_viewer(ros, **parameters):
    viewer = ros.start(VIEWER, **{"port": 0} | parameters)
    ros.await_log(viewer, "ready: ")
    return viewer, re.search(r"ready: (http://127\.0\.0\.1:\d+)", viewer.log)[1]


def start_all(ros, robot, commanding, **settings):
    """Slow rates leave the machine to the software renderer, and long timeouts forgive what it takes anyway."""
    ros.start("dls_sim", robot=robot, rate=100.0)
    patient = {"state_timeout": 10.0, "following_timeout": 60.0, "target_timeout": math.inf}
    ros.start("dls_servo", robot=robot, rate=100.0, diagnostics_rate=20.0, **patient, **settings)
    viewer, address = start_viewer(ros, commanding=commanding)
    ros.await_log(viewer, "showing")
    return viewer, address


def look_down_at(tab, address, x, y):
    """Open the page with a point of the plane z = 0 in the middle of the view, and x to the right."""
    camera = f"initialCameraPosition={x},{y - 0.5},3&initialCameraLookAt={x},{y},0&initialCameraUp=0,0,1"
    tab.goto(f"{address}/?fixedDpr=0.3&{camera}")
    tab.get_by_text("sigma_min").wait_for()
    for notice in tab.locator(".mantine-Notification-closeButton").all():  # about software rendering
        notice.dispatch_event("click")
    box = tab.locator("canvas").first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def grab(ros, tab, x, y, active):
    """Press on the handle, as soon as the browser has drawn it."""
    before = len(active)

    def attempt():
        tab.mouse.move(x, y)
        tab.mouse.down()
        with contextlib.suppress(TimeoutError):
            return ros.until(lambda: len(active) > before, timeout=3.0)
        tab.mouse.up()

    ros.until(attempt, timeout=60.0)


def await_rest(ros, poses, reports):
    """Wait until the motion that the last pose belongs to is over, and the last pose shows where it ended.

    The two lists fill one message at a time, and not at all during a call to the browser. So the last report can be
    an IDLE from before the motion, and the last pose can be from before its end.
    """

    def stamp(messages):
        return Time.from_msg(messages[-1].header.stamp)

    moving = stamp(poses)
    ros.until(lambda: stamp(reports) >= moving and Status.IDLE in Feedback.from_message(reports[-1]).status_now)
    resting = stamp(reports)
    ros.until(lambda: stamp(poses) >= resting)


def test_dragging_moves_the_arm_and_a_closed_tab_stops_it(tab, ros):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    _, address = start_all(ros, "2r", commanding=True, max_linear_speed=1.0)
    poses, active = ros.listen(PoseStamped, "dls_servo/tip_pose", 1), ros.listen(Empty, "operator_active")
    reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
    ros.until(lambda: poses and reports and ros.node.count_publishers("operator_active"))
    start = poses[-1].pose.position

    def flags():
        return Feedback.from_message(reports[-1]).status_now

    def moved():
        return poses[-1].pose.position.x - start.x

    x, y = look_down_at(tab, address, start.x + 0.2, start.y)  # on the handle's x arrow
    grab(ros, tab, x, y, active)
    tab.mouse.move(x - 100, y)
    tab.mouse.up()
    ros.until(lambda: moved() < -0.1)
    await_rest(ros, poses, reports)
    metres_per_pixel = math.hypot(3.0, 0.5) * math.tan(math.radians(17.5)) / y
    assert moved() == pytest.approx(-100 * metres_per_pixel, rel=0.1)
    assert poses[-1].pose.position.y == pytest.approx(start.y, abs=1e-3)

    for label, paused in (("Pause", True), ("Resume", False)):
        tab.get_by_role("button", name=label).dispatch_event("click")
        ros.until(lambda paused=paused: (Status.PAUSED in flags()) == paused)
    tab.get_by_role("button", name="Home").dispatch_event("click")
    ros.until(lambda: abs(moved()) < 1e-3 and len(active) >= 4)
    await_rest(ros, poses, reports)
    assert abs(moved()) < 1e-3

    tab.locator("input[value=adaptive]:visible").dispatch_event("click")
    tab.get_by_role("option", name="fixed").dispatch_event("click")
    ros.until(
        lambda: ros.call(GetParameters, "dls_servo/get_parameters", names=["method"]).values[0].string_value == "fixed"
    )

    # At this speed the target would stand for minutes.
    crawl = Parameter("max_linear_speed", value=1e-3).to_parameter_msg()
    assert ros.call(SetParameters, "dls_servo/set_parameters", parameters=[crawl]).results[0].successful
    grab(ros, tab, x, y, active)
    tab.mouse.move(x - 100, y)
    ros.until(lambda: Feedback.from_message(reports[-1]).position_error > 0.1 and Status.IDLE not in flags())
    tab.close()
    await_rest(ros, poses, reports)
    assert moved() > -0.1
    assert requests and all(url.startswith((address, "blob:", "data:")) for url in requests)


def test_watching_changes_nothing_and_names_stay_text(tab, ros, tmp_path):
    errors = []
    tab.on("pageerror", errors.append)
    ball = {"type": "sphere", "radius": 0.05, "position": [0.3, 0.0, 0.3]}
    viewer, address = start_all(ros, write_arm(tmp_path, HOSTILE), commanding=False, obstacles={"<b>ball": ball})
    look_down_at(tab, address, 0.0, 0.0)
    for text in (f"{HOSTILE}arm", f"{HOSTILE}joint2", f"{HOSTILE}link1 to <b>ball", "Watching only"):
        tab.get_by_text(text).first.wait_for()
    assert tab.evaluate("[window.hacked, document.querySelector('img[src=x]')]") == [None, None]
    assert "lost.stl" in viewer.log and "part.obj" not in viewer.log

    assert tab.get_by_role("button", name=re.compile("Home|Pause")).count() == 0
    topics = {name for name, _ in ros.node.get_publisher_names_and_types_by_node("dls_viewer", "/")}
    services = {name for name, _ in ros.node.get_client_names_and_types_by_node("dls_viewer", "/")}
    assert topics <= {"/rosout", "/parameter_events"} and services == set()

    change = Parameter("method", value="jparse").to_parameter_msg()
    ros.call(SetParameters, "dls_servo/set_parameters", parameters=[change])
    tab.locator("input[value=jparse]:disabled:visible").wait_for()
    assert not errors
    viewer.end()
    assert viewer.returncode == 0 and "Traceback" not in viewer.log


def test_a_taken_port_is_left_alone_and_other_sites_are_refused(ros):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        viewer, address = start_viewer(ros, port=taken.getsockname()[1])
        assert "is taken" in viewer.log

    def answer(**headers):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
            connection.request("GET", "/", headers=headers)
            return connection.getresponse().status

    assert [answer(), answer(Origin=address)] == [200, 200]
    assert answer(Origin="http://other.invalid", Upgrade="websocket") == 403
    assert answer(Host="other.invalid", Origin="http://other.invalid") == 403


def test_without_viser_it_says_so_in_one_line(ros):
    program = f"import sys; sys.modules['viser'] = None; from {VIEWER} import main; sys.exit(main())"
    viewer = ros.run(sys.executable, "-c", program)
    assert viewer.wait(60) == 2
    assert viewer.log.splitlines() == ["dls_viewer: the page needs viser: pip install 'ros_dls_ik[viewer]'"]


def test_links_fall_back_from_meshes_to_collision_shapes_to_bones(tmp_path):
    looks, problems = looks_of(Robot.load(write_arm(tmp_path)))
    kinds = {link: [shape.kind for shape, _ in drawables] for link, drawables in looks.items()}
    assert kinds == {"link0": ["mesh"], "link1": ["box"], "link2": ["sphere", "capsule"], "link3": ["sphere"]}
    vertices, faces = looks["link0"][0][1]
    assert len(faces) == 4 and vertices.max(axis=0) == pytest.approx([0.1, 0.1, 0.2])
    assert len(problems) == 2
    assert "panda_hand_tcp" not in looks_of(Robot.load("panda"))[0]


def test_the_ellipsoid_flattens_along_a_stretched_arm():
    axes, radii = manipulability(Robot.load("2r").jacobian(np.zeros(2)), np.ones(6))
    assert radii == pytest.approx([math.sqrt(5.0), 0.0, 0.0])
    assert np.abs(axes[:, 0]) == pytest.approx([0.0, 1.0, 0.0]) and np.linalg.det(axes) == pytest.approx(1.0)


def test_the_nearest_points_lie_on_both_shapes():
    robot, q, wall = Robot.load("2r"), np.zeros(2), {"wall": Box((0.2, 1.0, 1.0), (2.6, 0.0, 0.0)).shape}
    points = nearest_points(robot, q, ("link2", "wall"), wall, -math.inf)
    assert points == pytest.approx(np.array([[2.04, 0.0, 0.0], [2.5, 0.0, 0.0]]), abs=1e-4)
    assert nearest_points(robot, q, ("link2", "floor"), {}, -0.5)[:, 2] == pytest.approx([-0.095, -0.5])
    assert nearest_points(robot, q, ("link2", "removed"), {}, -math.inf) is None


def test_every_flag_has_words():
    assert set(WORDS) == set(Status.__members__.values())
