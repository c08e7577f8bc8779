"""The transport. Fast DDS is kept off shared memory, where a frozen process can block the tick or the stop."""

import contextlib
import os
import socket
import stat

import rclpy

from ..model.files import share_folder

_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PROFILES_HERE = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")  # read from the working folder
_LARGE = 2**26  # bytes; Linux gives at most net.core.rmem_max
_PEERS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def use_loopback_profile() -> None:
    profile = str(share_folder() / "config" / "loopback.xml")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"  # any other value replaces the profile's transports
    os.environ[_PROFILES[0]] = profile
    if not hasattr(rclpy, "InitContextManager"):  # Jazzy, which knows only the name that Kilted warns of
        os.environ[_PROFILES[1]] = profile


def avoid_shared_memory() -> str:
    """Unless the user has chosen a transport. Call it before `rclpy.init`. Returns a warning, if it cannot."""
    given = os.environ.get
    if not rclpy.get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        return ""
    if not given(_TRANSPORTS):
        os.environ[_TRANSPORTS] = "UDPv4"  # a profile that names transports beats this
    # With either of these, ROS itself adds shared memory, whatever else was chosen.
    if given("ROS_LOCALHOST_ONLY") == "1":
        return "ROS_LOCALHOST_ONLY turns on shared memory, where a frozen process can delay a stop"
    if given("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and given(_TRANSPORTS) == "UDPv4":
        if any(map(given, (*_PROFILES, *_PEERS))) or any(map(os.path.exists, _PROFILES_HERE)):
            return "the discovery range LOCALHOST turns on shared memory, where a frozen process can delay a stop"
        use_loopback_profile()
    return ""


def widen_receive_buffers() -> None:
    """Of the sockets that the middleware has opened, whichever it is and whatever profile it was given.

    A large message comes in one burst, and what does not fit in the usual 200 kB is lost.
    """
    for number in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own number is closed by now
            if not stat.S_ISSOCK(os.fstat(number).st_mode):
                continue
            with socket.socket(fileno=os.dup(number)) as each:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _LARGE)
