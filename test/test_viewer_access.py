"""Other web pages must not reach the arm through the viewer. Every site here is a server of the test's, on loopback."""

import contextlib
import http.client
import http.server
import socket
import threading
from urllib.parse import quote, urlsplit

import pytest

pytest.importorskip("viser")

import viser

from ros_dls_ik.viewer import access
from ros_dls_ik.viewer.server import serving

pytest_plugins = ["browsing"]
pytestmark = pytest.mark.once

# From a worker, as viser's page does.
CONNECT = """address => new Promise((done) => {
  const source = `const line = new WebSocket("${address}"); line.onopen = line.onerror = (e) => postMessage(e.type);`;
  new Worker(URL.createObjectURL(new Blob([source]))).onmessage = (event) => done(event.data);
})"""


@pytest.fixture(scope="module")
def viewer():
    with serving("127.0.0.1", 0, print) as (_, address):
        yield address


@contextlib.contextmanager
def site(html):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def answer(address, path="/", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "::", "Robot.lab.invalid"])
def test_a_name_that_a_site_could_own_is_refused_on_any_host(host):
    def refusal(name):
        return access.refusal("/", {"Host": name, "Origin": f"http://{name}"}, host)

    own = ["localhost:8080", "192.0.2.7:8080", "[::1]:8080", socket.gethostname(), f"{socket.gethostname()}.local:80"]
    assert not any(map(refusal, own))
    assert all("parameter `host`" in refusal(name) for name in ("site.invalid:8080", "127.0.0.1.site.invalid", "", "["))
    assert bool(refusal("robot.lab.invalid:8080")) != host.startswith("Robot")


def test_only_the_pages_own_requests_are_answered(viewer):
    assert [answer(viewer).status, answer(viewer, Origin=viewer).status] == [200, 200]
    for origin in ("http://site.invalid", "http://127.0.0.1:1", "null"):
        assert answer(viewer, Origin=origin, Upgrade="websocket").status == 403
    assert answer(viewer, Host="site.invalid", Origin="http://site.invalid").status == 403


@pytest.mark.parametrize(
    "path",
    [
        "/?websocket=ws://127.0.0.1:1",
        "/?fixedDpr=1&%77ebsocket=ws://127.0.0.1:1",
        "/index.html?playbackPath=data:,x",
        "/?playbackPath=data:,x",
        f"/?darkMode={quote('&playbackPath=data:,x')}",
    ],
)
def test_an_address_that_names_a_source_of_scripts_is_refused(viewer, path):
    assert answer(viewer, path).status == 403
    assert answer(viewer, "/?darkMode&initialCameraPosition=1.5,-2e-3,5").status == 200


@pytest.mark.live
def test_the_page_cannot_be_connected_to_another_server(tab, viewer):
    """viser's settings have a box for the server's address. The other server admits any page."""
    other = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        tab.goto(f"{viewer}/?fixedDpr=0.2")
        ports = urlsplit(viewer).port, other.get_port()
        assert [tab.evaluate(CONNECT, f"ws://127.0.0.1:{port}") for port in ports] == ["open", "error"]
    finally:
        other.stop()


@pytest.mark.live
@pytest.mark.parametrize("says_who_asks", [True, False])
def test_another_page_can_neither_frame_the_viewer_nor_steer_its_window(tab, viewer, monkeypatch, says_who_asks):
    if not says_who_asks:  # browsers send Sec-Fetch-Site only to loopback and over https
        monkeypatch.setattr(access, "refusal", lambda *_: "")
    with site(f'<iframe src="{viewer}"></iframe>') as address:
        tab.goto(address)
        assert not tab.frames[1].locator("#root").count()
        with tab.context.expect_page() as opened:
            tab.evaluate(f"void (window.opened = open('{viewer}'))")
        if says_who_asks:
            opened.value.get_by_text("Other web pages may not open dls_viewer").wait_for()
        else:
            tab.wait_for_function("opened.closed")  # as it seems to a page that has lost its hold
