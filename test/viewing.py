"""What the viewer's tests share: an arm with poor meshes, a page in a real browser, and a line that can be cut."""

import contextlib
import math
import re
import select
import socket
import threading
import time
from html import escape
from urllib.parse import urlsplit

from forking import PATIENT
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python

from ros_dls_ik.ros.process import Process
from ros_dls_ik.viewer import words
from ros_dls_ik.viewer.servo_input import ServoInput
from ros_dls_ik.viewer.stage import field_for

VIEWER = "ros_dls_ik.viewer.node"
# Slow rates leave the machine to the software renderer, and long timeouts forgive what it takes anyway.
SLOW = PATIENT | {"rate": 50.0, "state_timeout": 10.0, "target_timeout": math.inf}
BRISK = {"speed_scale": 1.0, "acceleration_scale": 1.0}
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BOX = '<collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision>'

# The viewer's words carry its monotonic time in ms, and reach the page along with the scene.
DRAWN_SINCE = """since => new Promise((done, fail) => {
  const hear = dls.hear, inFrames = (count) => (count ? requestAnimationFrame(() => inFrames(count - 1)) : done());
  dls.hear = (word) => {
    hear(word);
    if (word.time > since) (dls.hear = hear), inFrames(3);
  };
  setTimeout(() => fail("no word from the viewer"), 30000);
})"""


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


def address_of(ros, viewer):
    ros.await_log(viewer, "ready: ")
    return re.search(r"ready: (http://127\.0\.0\.1:\d+)", viewer.log)[1]


def start_all(ros, robot, commanding, shared=(), **settings):
    """Returns the servo, the viewer and its address. The simulator gets the `shared` parameters too."""
    viewer = ros.start(VIEWER, port=0, commanding=commanding)
    shared = {"robot": robot, **dict(shared)}
    ros.start("dls_sim", **shared, rate=SLOW["rate"])
    servo = ros.start("dls_servo", **shared | SLOW | {"diagnostics_rate": 20.0} | settings)
    ros.await_log(viewer, "the joint states have come")  # which aims the camera of every tab that is open by then
    return servo, viewer, address_of(ros, viewer)


def setting(ros, name):
    return parameter_value_to_python(ros.call(GetParameters, "dls_servo/get_parameters", names=[name]).values[0])


def change(ros, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    assert all(
        each.successful for each in ros.call(SetParameters, "dls_servo/set_parameters", parameters=parameters).results
    )


class Reader(ServoInput):
    """What the viewer knows of a servo, without a page."""

    def __init__(self, ros, name="dls_servo"):
        super().__init__(Process(ros.node, ros.machine), name)
        self._ros = ros
        self.until(lambda: self.is_known and self.feedback and self.has_states)

    def until(self, condition, each=lambda: None):
        self._ros.until(condition, lambda: (self.take(self._ros.machine.now), each()))

    def set_rate(self, rate):
        change(self._ros, diagnostics_rate=rate)
        self.until(lambda: self.diagnostics_rate == rate)

    def said(self):
        tip = self.robot.tips[0]
        return " | ".join(
            [text for text, _ in words.chips(self, tip)] + words.explanations(self, tip, self._ros.machine.now)
        )

    @property
    def newest(self):
        return self.feedback.get(self.robot.tips[0])


class View:
    """A page that looks down on a point of the plane z = 0, with x to the right."""

    def __init__(self, tab, address, x=0.0, y=0.0):
        self.tab, self._centre = tab, x
        camera = f"initialCameraPosition={x},{y - 0.05},5&initialCameraLookAt={x},{y},0&initialCameraUp=0,0,1"
        tab.goto(f"{address}/?fixedDpr=0.2&{camera}")
        self.shows("sigma_min")
        tab.wait_for_function("Boolean(window.dls)")
        self._await_frame(0.7)  # a new tab is obeyed from half a second after its first word
        for notice in tab.locator(".mantine-Notification-closeButton").all():  # about software rendering
            notice.dispatch_event("click")
        self.box = box = tab.locator("canvas[data-engine]").bounding_box()
        self.pixel = 2 * 5 * math.tan(0.5 * field_for(box["width"] / box["height"])) / box["height"]  # m

    def _await_frame(self, seconds):
        """Until the page has drawn what the viewer sends so long from now."""
        self.tab.evaluate(DRAWN_SINCE, 1e3 * (time.monotonic() + seconds))

    def text(self, text):
        return self.tab.get_by_text(text).locator("visible=true")

    def shows(self, *texts):
        for text in texts:
            try:
                self.text(text).first.wait_for()
            except Exception as error:
                raise AssertionError(f"no {text!r} in:\n{self.tab.inner_text('body')}") from error

    def has_figures(self):
        return bool(self.text(re.compile(r"\d (m/s|m$)")).count())

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).and_(self.tab.locator(":enabled")).dispatch_event("click")

    def point_at(self, x):
        self.tab.mouse.move(self.box["width"] / 2 + (x - self._centre) / self.pixel, self.box["height"] / 2)

    def grab(self, ros, x, active):
        """Take hold there, as soon as the browser has drawn something to hold. A ball must be moved a little."""
        before = len(active)

        def attempt():
            # Where a slow page still shows the arm on its way, the pointer would catch another part of the handle.
            self._await_frame(0.1)
            self.point_at(x)
            self.tab.mouse.down()
            self.point_at(x + 4 * self.pixel)
            with contextlib.suppress(TimeoutError):
                return ros.until(lambda: len(active) > before, timeout=3.0)
            self.tab.mouse.up()

        ros.until(attempt, timeout=60.0)


class Line:
    """Relays a loopback port. While it `is_cut` nothing passes and nothing is closed, as when a cable is pulled."""

    def __init__(self, address):
        self._port, self._listener = urlsplit(address).port, socket.create_server(("127.0.0.1", 0))
        self.address, self.is_cut = f"http://127.0.0.1:{self._listener.getsockname()[1]}", False
        self._peers, self._is_closed = {}, False
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def _relay(self):
        while not self._is_closed:
            for ready in select.select([] if self.is_cut else [self._listener, *self._peers], [], [], 0.05)[0]:
                if ready is self._listener:
                    near, far = ready.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                    self._peers |= {near: far, far: near}
                elif ready in self._peers and not self._pass_on(ready):
                    self._peers.pop(peer := self._peers.pop(ready)).close()
                    peer.close()

    def _pass_on(self, source):
        with contextlib.suppress(ConnectionError):
            self._peers[source].sendall(data := source.recv(1 << 16))
            return data

    def close(self):
        self._is_closed = True
        self._thread.join()
        for each in (self._listener, *self._peers):
            each.close()
