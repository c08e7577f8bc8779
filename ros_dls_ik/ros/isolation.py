"""An environment in which ROS processes cannot reach anything beyond this machine's loopback."""

import contextlib
import os
import random
import socket

from ..errors import DlsError
from .transport import use_loopback_profile

_DOMAINS = range(30, 102)  # higher ones run into Linux's ephemeral ports; people use the lowest
_REACHES_OUT = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY", "FASTDDS_ENVIRONMENT_FILE")
_claims: list[socket.socket] = []


def _is_unused(domain: int) -> bool:
    """Whether the discovery ports of a domain's first participants are free."""
    for participant in range(8):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
            except OSError:
                return False
    return True


def unused_domain() -> int:
    """It stays claimed until the next call, so that two processes that start together cannot pick the same."""
    while _claims:
        _claims.pop().close()
    _claims.append(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    for domain in random.SystemRandom().sample(_DOMAINS, len(_DOMAINS)):
        if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_unused(domain):
            with contextlib.suppress(OSError):
                _claims[0].bind(("127.0.0.1", 7409 + 250 * domain))  # among the domain's ports, but unused by DDS
                return domain
    raise DlsError("found no unused ROS domain")


def isolate(domain: int | None = None) -> int:
    """Confine this process, and those that it starts from now on. Call it before `rclpy.init`."""
    domain = unused_domain() if domain is None else domain
    for name in _REACHES_OUT:
        os.environ.pop(name, None)
    os.environ.update(ROS_DOMAIN_ID=str(domain), RMW_IMPLEMENTATION="rmw_fastrtps_cpp")
    use_loopback_profile()
    return domain
