"""The viewer, with real nodes and a real browser."""

import contextlib
import math
import re
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Empty, String
from viewing import BRISK, SLOW, VIEWER, Line, View, address_of, change, setting, start_all, write_arm

from benchmarks.graph import executable
from ros_dls_ik import Feedback, Robot
from ros_dls_ik.control.settings import METHODS
from ros_dls_ik.ros.configuration import Configuration
from ros_dls_ik.ros.handles import LATCHED, latched

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.once

HOSTILE = "<img src=x onerror=window.hacked=1>**a**/../{1+1}"
CRAWL = 1e-3  # m/s, at which a target stands for minutes
LATE = 2.5  # s out of touch, after which the viewer no longer trusts what a tab has sent


class Arm:
    """What the 2R's servo says, whatever its `diagnostics_rate`."""

    def __init__(self, ros):
        self._ros, self.active = ros, ros.listen(Empty, "operator_active")
        self._poses, self._beats = (
            ros.listen(PoseStamped, "dls_servo/tip_pose", 1),
            ros.listen(Bool, "dls_servo/heartbeat", 1),
        )
        ros.until(lambda: self._poses and self._beats and ros.node.count_publishers("operator_active"))
        self.x, self.y = self.place()

    def place(self):
        return self._poses[-1].pose.position.x, self._poses[-1].pose.position.y

    def await_driven(self, is_driven):
        """Messages are only taken while the test waits here, so the first may be old."""
        seen = len(self._beats)
        self._ros.until(lambda: len(self._beats) > seen + 5 and self._beats[-1].data == is_driven)

    def await_arrival(self, x, within):
        self._ros.until(lambda: abs(self.place()[0] - x) < within)
        self.await_driven(False)
        assert self.place() == pytest.approx((x, self.y), abs=within)

    def assert_stays_at_rest(self):
        seen = len(self._beats)
        self._ros.until(lambda: len(self._beats) > seen + 50)
        assert not any(beat.data for beat in self._beats[seen:])


@pytest.mark.live
def test_the_controls_work_and_a_closed_tab_stops_the_arm_under_slow_diagnostics(tab, ros):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    _, _, address = start_all(ros, "2r", commanding=True, max_linear_speed=1.0)
    arm = Arm(ros)
    view = View(tab, address, arm.x, arm.y)
    view.shows("Drag a yellow ball to move the arm", "Legend", "Robot's lag, measured")
    assert tab.title() == "2r · ros_dls_ik" and not view.text("tour").count()

    for hold, way in ((0.0, -0.5), (50 * view.pixel, -0.3)):  # by the ball, and by the x arrow
        view.grab(ros, arm.x + hold, arm.active)
        view.point_at(arm.x + hold + way)
        tab.mouse.up()
        arm.await_arrival(arm.x + way, 2 * view.pixel)
        view.click("Home")
        arm.await_arrival(arm.x, 1e-3)

    box, configurations = (
        tab.locator(".mantine-TextInput-input:visible"),
        ros.listen(String, "dls_servo/configuration", latched(100)),
    )
    ros.until(lambda: configurations)

    def enter(text, key, kept):
        box.select_text()
        box.press("Delete")
        box.press_sequentially(text, delay=150)  # long enough for each key to be applied, if it were sent
        box.press(key)
        ros.until(lambda: Configuration.from_json(configurations[-1].data).settings["damping"] == kept)
        tab.wait_for_function(f"box => box.value == '{kept}'", arg=box.element_handle())

    enter("0.5", "Enter", 0.5)
    enter("4e-4", "Tab", 0.0004)
    for text, cause in (("20", "from 0 to 10"), ("0,1", "a number, got '0,1'"), ("", "a number, got ''")):
        enter(text, "Enter", 0.0004)
        view.shows(f"Nothing was changed: damping must be {cause}")
    assert [Configuration.from_json(each.data).settings["damping"] for each in configurations] == [0.05, 0.5, 0.0004]
    assert not tab.locator(".mantine-NumberInput-input:visible").count()
    tab.get_by_role("slider").press("End")
    ros.until(lambda: setting(ros, "damping") == 0.2)
    change(ros, damping=0.03)
    tab.wait_for_function("box => box.value == '0.03'", arg=box.element_handle())
    tab.locator("input[value=adaptive]:visible").dispatch_event("click")
    tab.get_by_role("option", name="pinv").dispatch_event("click")
    box.and_(tab.locator(":disabled")).wait_for()
    assert setting(ros, "method") == "pinv"

    change(ros, diagnostics_rate=0.0)
    view.shows("diagnostics_rate is 0")
    assert not view.has_figures()
    paused = ros.listen(Bool, "dls_servo/paused", LATCHED)
    for label in ("Pause", "Resume"):
        view.click(label)
        ros.until(lambda label=label: paused and paused[-1].data == (label == "Pause"))

    change(ros, diagnostics_rate=1.0, max_linear_speed=CRAWL)
    view.shows("diagnostics_rate is 1 Hz")
    reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
    view.grab(ros, arm.x, arm.active)
    view.point_at(arm.x - 0.5)
    tab.mouse.up()
    ros.until(lambda: reports and Feedback.from_message(reports[-1]).position_error > 0.4)
    tab.close()
    arm.await_driven(False)
    assert arm.place()[0] > arm.x - 0.1
    assert requests and all(url.startswith((address, "blob:", "data:")) for url in requests)


@pytest.mark.live
def test_a_frozen_viewer_stops_a_dragged_target_and_a_killed_one_stops_home(tab, ros):
    _, viewer, address = start_all(ros, "2r", commanding=True, max_linear_speed=0.05)
    arm = Arm(ros)
    view = View(tab, address, arm.x, arm.y)
    view.grab(ros, arm.x, arm.active)
    view.point_at(arm.x - 0.7)
    ros.until(lambda: arm.place()[0] < arm.x - 0.1)
    viewer.send_signal(signal.SIGSTOP)
    arm.await_driven(False)
    view.shows("Nothing here is live")
    viewer.send_signal(signal.SIGCONT)
    view.shows(re.compile("The viewer was held up|out of touch, so its move has ended"))
    view.point_at(arm.x - 0.6)  # the ball is still held
    arm.assert_stays_at_rest()
    tab.mouse.up()
    stopped = arm.place()[0]
    assert stopped > arm.x - 0.3

    change(ros, speed_scale=0.002)
    view.click("Home")
    ros.until(lambda: arm.place()[0] > stopped + 1e-3)
    viewer.kill()
    arm.await_driven(False)
    assert arm.place()[0] < arm.x - 0.05


@pytest.mark.live
def test_a_route_is_shown_before_it_is_followed_and_a_tab_that_is_closed_in_mid_drag_stops_the_arm(tab, ros):
    box = [-1.8, -0.8, -1.0, 1.8, 0.8, 1.0]  # in which the arm cannot straighten, to bend the other way
    start, home, x = [1.0, -2.0], [-0.7, 1.4], 2 * math.cos(0.7)
    _, _, address = start_all(ros, "2r", True, {"home": start}, home=home, workspace=box, max_linear_speed=3.0, **BRISK)
    arm = Arm(ros)
    view = View(tab, address, x)
    view.click("Home")
    view.shows("Go round")
    assert view.button("Follow this route").is_disabled()
    view.click("Go round")
    view.shows("The yellow line is the tool's route")
    arm.await_driven(False)
    assert abs(arm.place()[0] - x) > 0.1
    view.click("Follow this route")
    arm.await_arrival(x, 1e-3)

    change(ros, max_linear_speed=CRAWL)
    view.grab(ros, x, arm.active)
    view.point_at(x - 0.5)
    view.shows(re.compile(r"[45]\d\d mm, 0°"))
    assert not view.text("Go round").count()
    tab.close()
    arm.await_driven(False)
    arm.assert_stays_at_rest()


@pytest.mark.live
def test_an_arrow_that_points_at_the_camera_does_not_send_the_arm_away(tab, ros):
    _, _, address = start_all(ros, "panda", commanding=True)
    arm = Arm(ros)
    view = View(tab, address, arm.x + 0.1, arm.y)
    view.grab(ros, arm.x - 0.01, arm.active)  # the z arrow is nearer than the ball
    view.shows("That arrow points at you")
    view.point_at(arm.x - 0.05)
    tab.mouse.up()
    reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics")
    ros.until(lambda: len(reports) > 10)
    assert max(Feedback.from_message(each).position_error for each in reports) < 1e-3


@pytest.mark.live
def test_a_ball_under_another_tips_arrow_takes_its_own_press_and_the_comparison_follows(tab, ros):
    finger = """<link name="finger"/><joint name="beside" type="fixed">
      <parent link="tip"/><child link="finger"/><origin xyz="0.4 0 0"/></joint></robot>"""
    urdf = ros.folder / "two_tips.urdf"
    urdf.write_text((Path(__file__).parents[1] / "urdf" / "2r.urdf").read_text().replace("</robot>", finger))
    robot = {"tip": ["tip", "finger"], "home": [-0.7, 0.7]}  # the finger lies along the tip's x arrow
    _, _, address = start_all(ros, str(urdf), True, robot, max_linear_speed=CRAWL, axes=["x", "y"])
    arm = Arm(ros)
    view = View(tab, address, arm.x, arm.y)
    view.grab(ros, arm.x + 0.4, arm.active)
    tab.mouse.up()
    choice = tab.locator("input[value=finger]:visible")
    choice.wait_for()

    view.click("Compare methods")
    view.shows("finger, damping 0.05 m")
    box = tab.locator(".mantine-TextInput-input:visible")
    box.select_text()
    box.press_sequentially("0.02\n")
    view.shows("finger, damping 0.02 m")
    choice.dispatch_event("click")
    tab.get_by_role("option", name="tip").dispatch_event("click")
    view.shows("tip, damping 0.02 m")


@pytest.mark.live
def test_a_page_without_a_servo_is_calm_and_no_notice_covers_its_banner(tab, ros):
    viewer = ros.start(VIEWER, port=0, commanding=True)
    tab.goto(f"{address_of(ros, viewer)}/?fixedDpr=0.2")
    banner = tab.locator(".dls-banner:not(.alarm)", has_text="Waiting for dls_servo, which is not running yet.")
    tab.get_by_text("The robot and its controls appear").wait_for()
    banner.wait_for()
    assert "Drag" not in banner.inner_text() and not tab.locator("input:visible, .dls-legend:visible").count()

    viewer.kill()  # for an alarm, which takes several lines
    tab.locator(".dls-banner.alarm").wait_for()
    tab.wait_for_function("""() => {
      const [notices, banner] = [".mantine-Notifications-root:has([role=alert])", ".dls-banner"].map(
        (each) => document.querySelector(each)?.getBoundingClientRect());
      return !notices || notices.top > banner.bottom;  // with a GPU there is no notice
    }""")


@pytest.mark.live
def test_a_cut_line_a_frozen_viewer_and_a_dead_servo_show_nothing_as_live(tab, ros):
    servo, viewer, address = start_all(ros, "2r", commanding=True, max_linear_speed=CRAWL)
    arm = Arm(ros)

    def assert_not_live():
        view.shows("Nothing here is live")
        assert not view.has_figures() and tab.title().startswith("Not live")
        assert not tab.locator(".tabler-icon-cloud-check:visible").count()

    with contextlib.closing(Line(address)) as line:
        view = View(tab, line.address, arm.x, arm.y)
        assert view.has_figures() and tab.locator(".tabler-icon-cloud-check:visible").count()
        view.grab(ros, arm.x, arm.active)
        view.point_at(arm.x - 0.5)
        view.shows(re.compile(r"[45]\d\d mm, 0°"))
        line.is_cut = True
        arm.await_driven(False)
        assert_not_live()
        view.point_at(arm.x - 0.7)  # none of this may be obeyed when it arrives
        tab.mouse.up()
        view.click("Home")
        line.is_cut = False
        view.shows("sigma_min")
        arm.assert_stays_at_rest()

        viewer.send_signal(signal.SIGSTOP)
        frozen = time.monotonic()
        assert_not_live()
        ros.until(lambda: time.monotonic() > frozen + LATE)  # the page counts from a word that came before the freeze
        view.click("Home")
        view.click("Pause")  # the one late wish that is granted
        asked = len(arm.active)
        viewer.send_signal(signal.SIGCONT)
        view.shows("Paused. Press Resume")
        arm.assert_stays_at_rest()
        assert len(arm.active) == asked + 1

        servo.send_signal(signal.SIGSTOP)
        view.shows("The servo is silent")
        view.text("sigma_min").wait_for(state="detached")
        assert not view.has_figures() and not view.button("Resume").count()
        servo.end()
        view.shows("The servo has ended")
        tab.locator("button:disabled", has_text="Pause").wait_for()
        assert not view.text("Paused").count()

    viewer.kill()
    assert_not_live()


@pytest.mark.live
def test_the_demo_of_ones_own_arm_goes_home_starts_its_tour_again_and_says_that_it_has_ended(tab, ros):
    urdf = shutil.copy(Path(__file__).parents[1] / "urdf" / "2r.urdf", ros.folder / "mine.urdf")
    parameters = {"dls_servo": {"ros__parameters": SLOW | {"diagnostics_rate": 25.0}}}
    (ros.folder / "slow.yaml").write_text(yaml.safe_dump(parameters))
    options = ["--robot", str(urdf), "--tip", "tip", "--params-file", "slow.yaml", "--domain", str(ros.domain)]
    demo = ros.run(executable("dls_ik"), "demo", *options, cwd=ros.folder)
    ros.until(lambda: "ready;" in demo.log, timeout=120)
    robot, states = Robot.load(urdf, "tip"), ros.listen(JointState, "joint_states", 1)
    arm, (x, y) = Arm(ros), robot.pose(robot.home)[:2, 3]
    view = View(tab, re.search(r"http://\S+", demo.log)[0], x, y)
    view.shows("take over from the tour")

    def way_home():
        return np.abs(states[-1].position - robot.home).max()

    ros.until(lambda: states and way_home() > 0.1)
    for label in ("Pause", "Resume", "Home"):
        view.click(label)
    ros.until(lambda: way_home() < 1e-3)
    view.click("Start the tour")
    ros.until(lambda: way_home() > 0.1)
    view.click("Stop the tour")
    view.shows("Start the tour")
    arm.await_driven(False)
    view.click("Home")
    ros.until(lambda: way_home() < 1e-3)

    beyond = math.copysign(math.sqrt(2.4**2 - y**2), x)  # the arm is 2 m long
    view.grab(ros, x, arm.active)
    view.point_at(beyond)
    view.shows("Blocked, as the arm is at the edge of its reach", re.compile(r"^(3[5-9]|4[0-4])\d mm"))
    demo.send_signal(signal.SIGINT)
    view.shows("The demo has ended")
    assert not view.has_figures() and not view.text("Blocked").count()
    assert demo.wait(60) == 0, demo.log


@pytest.mark.live
def test_watching_changes_nothing_and_names_stay_text(tab, ros, tmp_path):
    errors = []
    tab.on("pageerror", errors.append)
    ball = {"type": "sphere", "radius": 0.05, "position": [0.3, 0.0, 0.3]}
    arm = write_arm(tmp_path, HOSTILE)
    _, viewer, address = start_all(ros, arm, commanding=False, obstacles={"<b>ball": ball})
    view = View(tab, address)
    view.shows(f"{HOSTILE}arm", f"{HOSTILE}joint2", f"{HOSTILE}link1 to <b>ball", "Watching only")
    assert "lost.stl" in viewer.log and "part.obj" not in viewer.log and tab.title().startswith(HOSTILE)

    view.click("Compare methods")
    view.shows("Joint speed", "the pseudoinverse", METHODS[-1], f"{HOSTILE}link3, damping")
    assert tab.locator(".pair polyline").count() == 2 * len(METHODS)
    view.click("Close comparison")
    view.text("Joint speed").wait_for(state="detached")

    assert tab.get_by_role("button", name=re.compile("Home|Pause")).count() == 0
    topics = {name for name, _ in ros.node.get_publisher_names_and_types_by_node("dls_viewer", "/")}
    services = {name for name, _ in ros.node.get_client_names_and_types_by_node("dls_viewer", "/")}
    assert topics <= {"/rosout", "/parameter_events"} and services == set()
    change(ros, method="jparse")
    tab.locator("input[value=jparse]:disabled:visible").wait_for()

    tab.set_viewport_size({"width": 400, "height": 700})
    sheet = tab.locator(".mantine-Paper-root[style*=fixed]", has=view.button("Compare methods")).bounding_box()
    tab.wait_for_function(f"document.querySelector('[data-engine]').getBoundingClientRect().bottom <= {sheet['y'] + 1}")

    assert tab.evaluate("[window.hacked, document.querySelector('img[src=x]')]") == [None, None] and not errors
    viewer.end()
    view.shows("The viewer has ended")
    assert viewer.returncode == 0 and "Traceback" not in viewer.log and "Warning" not in viewer.log


def test_a_taken_port_is_left_alone(processes):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        viewer = processes.start(VIEWER, port=taken.getsockname()[1])
        assert not address_of(processes, viewer).endswith(f":{taken.getsockname()[1]}") and "is taken" in viewer.log


def test_without_viser_it_says_so_in_one_line(processes):
    program = f"import sys; sys.modules['viser'] = None; from {VIEWER} import main; sys.exit(main())"
    viewer = processes.run(sys.executable, "-c", program)
    assert viewer.wait(60) == 2
    assert viewer.log.splitlines() == ["dls_viewer: the page needs viser: pip install 'ros_dls_ik[viewer]'"]
