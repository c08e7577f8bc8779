"""Hosts made of Linux namespaces, and a link between two that loses packets.

They have no names and no way out, and vanish with the process that made them.
"""

import contextlib
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

_UNSHARE = ("unshare", "--net", "--mount", "--ipc")
_OWN_PROCESSES = ("--pid", "--fork", "--kill-child", "--mount-proc")
_SET_UP = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"  # Fast DDS's shared memory would be a way out
_CHOICES = ("ROS_", "RMW_", "FASTDDS_", "FASTRTPS_")  # left out, so that the middleware is as users get it
_PATIENCE = 300.0  # s


def _dropping(share: float) -> str:
    """Classic BPF, as many kernels lack netem."""
    program = (
        "32 0 0 4294963204",  # load the packet's type
        "21 3 0 5",  # the host's own multicast passes
        "32 0 0 4294963256",  # load a random number
        f"53 1 0 {min(round(share * 2**32), 2**32 - 1)}",  # a high one passes
        "6 0 0 2",  # drop
        "6 0 0 0",  # pass
    )
    return ",".join((str(len(program)), *program))


def _filter(device: str, share: float) -> str:
    """On arrival, so that the sender is not told. ARP passes, or its retries would prolong a cut."""
    return f'filter replace dev {device} ingress protocol ip pref 1 handle 1 bpf da bytecode "{_dropping(share)}"'


def why_no_hosts() -> str:
    """Empty if this process may make them."""
    script = f"{_SET_UP} && ip link add name near type veth peer name far && tc qdisc add dev near clsact"
    command = [*_UNSHARE, *_OWN_PROCESSES, "sh", "-c", f"{script} && nsenter -V && tc {_filter('near', 0.5)}"]
    try:
        trial = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        return f"network namespaces need util-linux: {error}"
    return f"network namespaces need root and iproute2: {trial.stderr.strip()}" if trial.returncode else ""


def on_new_host(function: Any, choices: dict[str, str] | None = None, **arguments: Any) -> Any:
    """Call a module's function in a process on a host of its own. Arguments and result travel as JSON.

    `choices` are the only variables of ROS and its middleware that it gets.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_CHOICES)}
    program = [sys.executable, "-c", f"from {__name__} import _serve; _serve()"]
    done = subprocess.run(
        [*_UNSHARE, *_OWN_PROCESSES, "sh", "-c", f'{_SET_UP} && exec "$@"', "sh", *program],
        input=json.dumps([sys.path, function.__module__, function.__name__, arguments]),
        capture_output=True,
        text=True,
        env=environment | (choices or {}),
        cwd=Path(__file__).parents[1],
        timeout=_PATIENCE,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def _serve() -> None:
    sys.path[:], module, name, arguments = json.load(sys.stdin)
    print(f"\n{json.dumps(getattr(importlib.import_module(module), name)(**arguments))}")


def require_own_host() -> None:
    if os.getpid() != 1:
        raise RuntimeError("call this through on_new_host: it must not reach the machine's own network")


class FarHost(contextlib.AbstractContextManager):
    """A second host, joined to this one. A command that follows `prefix` runs there."""

    def __init__(self) -> None:
        require_own_host()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # The far end's `tc` stays running, so that a cut begins at once. It also keeps the namespaces alive.
        far = subprocess.Popen([*_UNSHARE, "sh", "-c", f"{_SET_UP} && echo && exec tc -batch -"], **pipes)
        far.stdout.readline()
        self._ends = {"near": subprocess.Popen(["tc", "-batch", "-"], **pipes), "far": far}
        self.prefix = ("nsenter", f"--target={far.pid}", "--net", "--mount", "--ipc", "--wd")
        subprocess.run(f"ip link add name near type veth peer name far netns {far.pid}".split(), check=True)
        for prefix, device, address in (((), "near", "192.0.2.1"), (self.prefix, "far", "192.0.2.2")):
            script = f"ip address add {address}/24 dev {device}; ip link set {device} up"
            subprocess.run([*prefix, "sh", "-ec", f"{script}; tc qdisc add dev {device} clsact"], check=True)

    def lose(self, from_far: float, to_far: float) -> None:
        """From now on, this share of the packets in each direction."""
        for (device, tc), share in zip(self._ends.items(), (from_far, to_far), strict=True):
            assert tc.poll() is None, "tc refused a filter"
            print(_filter(device, share), file=tc.stdin, flush=True)

    def __exit__(self, *_: Any) -> None:
        for tc in self._ends.values():
            tc.communicate()
