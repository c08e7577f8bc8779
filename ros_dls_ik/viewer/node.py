"""`dls_viewer`: a browser page that shows servos at work and, if allowed, commands them."""

import importlib.util
import sys
import time

from ..errors import DlsError
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from .parameters import ViewerParameters

_PERIOD = 1.0 / 30.0  # s
_LEAST_REST = 0.01  # s; frames that run long must not take a whole core from the servo


def view(process: Process) -> None:
    parameters = read_parameters(process.node, ViewerParameters)
    if importlib.util.find_spec("viser") is None:
        raise DlsError("the page needs viser: pip install 'ros_dls_ik[viewer]'")
    from .page import Page
    from .server import in_server_thread, serving

    with serving(parameters.host, parameters.port, process.log.warning) as (server, address):
        page = Page(process, server, parameters)
        with process.spinning():
            process.ready = True
            process.log.info(f"ready: {address} ({'commanding' if parameters.commanding else 'watching only'})")
            farewell = "The viewer has failed. The arm may still be moving."
            try:
                while not process.stopping:
                    now = time.monotonic()
                    in_server_thread(server, page.update())
                    time.sleep(max(now + _PERIOD - time.monotonic(), _LEAST_REST))
                farewell = "The demo has ended." if parameters.is_demo else "The viewer has ended; the servo may go on."
            finally:
                while not page.stop(time.monotonic()):
                    time.sleep(_PERIOD)
                in_server_thread(server, page.tabs.part(farewell))


def main() -> int:
    return run("dls_viewer", view)


if __name__ == "__main__":
    sys.exit(main())
