"""Keeps other web pages away from the arm. A browser lets any site send requests to this machine, or show its page."""

import ipaddress
import re
import socket
from typing import Any
from urllib.parse import urlsplit

HEADERS = {
    # viser's page runs the scripts of any server that it is connected to. Its own code needs the rest of the list.
    "Content-Security-Policy": "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
}

# viser's `websocket` and `playbackPath` name a source of scripts. It writes the query back unescaped, so any option
# that takes text could carry those two.
_OPTION = r"(initialCamera[A-Za-z]+|fixedDpr|darkMode)(=([-+.,e0-9]|%2C)*)?"
_ADDRESS = re.compile(rf"/(\?({_OPTION}(&{_OPTION})*)?)?")


def _is_own_name(asked: str, host: str) -> bool:
    """A site can point its own name at this machine, and is then the page's origin. It cannot with one of these."""
    try:
        name = urlsplit(f"//{asked}").hostname or ""
        machine = socket.gethostname().lower()
        return name in ("localhost", host.lower(), machine, f"{machine}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def refusal(path: str, headers: Any, host: str) -> str:
    """Why a request to the server on `host` is not answered, or nothing."""
    asked = headers.get("Host", "")
    if not _is_own_name(asked, host):
        return "dls_viewer does not answer to this name. Use its IP address, or set its parameter `host` to the name."
    # A site that opens the page can put a button of it under the pointer.
    is_sent_by_site = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if is_sent_by_site or ("Origin" in headers and headers["Origin"].partition("://")[2] != asked):
        return "Other web pages may not open dls_viewer. Enter its address in the address bar."
    if not _ADDRESS.fullmatch(path):
        return "Open the address that dls_viewer printed, with nothing after the port."
    return ""
