"""The demo's processes. None outlives the demo, however that ends."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from ..stack.programs import Program

_PR_SET_PDEATHSIG = 1
_PATIENCE = 5.0  # s between asking a process to end and killing it
_ENVIRONMENT = {
    "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}",
    "RCUTILS_COLORIZED_OUTPUT": "0",
    "PYTHONUNBUFFERED": "1",
}


def _module(executable: str) -> str:
    return "ros_dls_ik.viewer.node" if executable == "dls_viewer" else f"ros_dls_ik.nodes.{executable[len('dls_') :]}"


class Child:
    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.name, self.has_loaded = program, program.node.lstrip("/"), False
        prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

        def die_with_parent() -> None:
            prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
            if os.getppid() != parent:
                os._exit(1)

        names = ("-r", f"__node:={program.executable}", "-r", f"__ns:={program.namespace}")
        self.process = subprocess.Popen(
            [sys.executable, "-m", _module(program.executable), "--ros-args", *names, *program.ros_arguments(folder)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,  # `-m` imports from here first, so it must not be the user's folder
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,  # Ctrl-C reaches the demo alone, which ends them in order
            preexec_fn=die_with_parent,
        )
        assert self.process.stdout
        self._output, self._rest = self.process.stdout, b""
        os.set_blocking(self._output.fileno(), False)

    def new_lines(self) -> list[str]:
        *whole, self._rest = (self._rest + (self._output.read() or b"")).split(b"\n")
        lines = [line.decode(errors="replace").rstrip() for line in whole if line.strip()]
        self.has_loaded |= any(line.startswith(("ready", "loaded")) for line in lines)
        return lines


def end(children: Iterable[Child]) -> None:
    processes = [child.process for child in children]
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.communicate(timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
