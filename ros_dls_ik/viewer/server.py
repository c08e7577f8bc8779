"""viser's server, made fit to stand next to a robot."""

import asyncio
import contextlib
import errno
import http
import io
import socket
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

import viser
import websockets.asyncio.server
from viser._messages import RunJavascriptMessage

from ..errors import SettingError, brief
from . import access


class _Unshared(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """A page can ask for a public tunnel even with the button hidden."""


@contextlib.contextmanager
def _refusing_other_sites(host: str) -> Iterator[None]:
    """viser has no hook for requests, so the call that it starts its server with is wrapped meanwhile."""
    serve = websockets.asyncio.server.serve

    def guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:
            if refusal := access.refusal(request.path, request.headers, host):
                return connection.respond(http.HTTPStatus.FORBIDDEN, f"{refusal}\n")
            if response := process_request(connection, request):  # there is none for a WebSocket
                response.headers.update(access.HEADERS)
            return response

        return serve(*arguments, process_request=check, **options)

    vars(websockets.asyncio.server)["serve"] = guarded
    try:
        yield
    finally:
        vars(websockets.asyncio.server)["serve"] = serve


def _usable_port(host: str, port: int, warn: Callable[[str], None]) -> int:
    """Try the address first: viser waits for ever on one that it cannot have."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise SettingError(f"cannot serve on host {brief(host)}, port {port}: {error}") from None
        warn(f"port {port} is taken: using a free one")
        return 0
    return port


def in_server_thread(server: viser.ViserServer, work: Coroutine) -> None:
    """Run `work` and wait for it. A change from any other thread races with viser's sender, and may raise."""
    asyncio.run_coroutine_threadsafe(work, server.get_event_loop()).result()


def run_script(client: viser.ClientHandle, source: str) -> None:
    """viser has this message, but no call for it."""
    client._websock_connection.queue_message(RunJavascriptMessage(source))  # noqa: SLF001


def socket_of(server: viser.ViserServer, tab: int) -> Any:
    """None once it has closed."""
    return server._websock_server._live_connections.get(tab)  # noqa: SLF001


@contextlib.contextmanager
def serving(host: str, port: int, warn: Callable[[str], None]) -> Iterator[tuple[viser.ViserServer, str]]:
    """The running server, and its address."""
    port = _usable_port(host, port, warn)
    # viser prints a banner whatever `verbose` says.
    with _refusing_other_sites(host), contextlib.redirect_stdout(io.StringIO()):
        server = _Unshared(host, port, verbose=False)
    try:
        yield server, f"http://{f'[{host}]' if ':' in host else host}:{server.get_port()}"
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            server.stop()
