"""`dls_ik`: picks the command, and turns bad input into one line and exit code 2."""

import argparse
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..errors import DlsError
from ..installation import require_numba, require_pinocchio
from .text import printable

_COMMANDS = {
    "demo": "run a simulated arm through the edge of its workspace, over ROS 2",
    "doctor": "check the installation, the middleware and real-time rights; compile the kernel",
    "inspect": "show a robot's chains, tips, limits and doubts; write a starter parameter file",
    "solve": "find joint positions that put one tip, or several, at a target",
    "study": "compare dampings and methods: a table, a plot and a CSV file",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **named: Any) -> None:
        super().__init__(allow_abbrev=False, **named)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # argparse's own takes -1e-3 for an option

    def error(self, message: str) -> NoReturn:
        raise DlsError(f"{message}; see `{self.prog} --help`")


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        print(label + printable(record.getMessage()), file=sys.stderr)


def _run(arguments: Sequence[str]) -> int:
    parser = _Parser(prog="dls_ik", description="Damped least squares servoing and inverse kinematics.")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, text in _COMMANDS.items():
        command = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        if name in arguments[:1]:  # only the chosen one: their imports are slow
            if name != "doctor":
                require_pinocchio()
                require_numba()
            module = importlib.import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    given = parser.parse_args(arguments)
    code = given.run(given)
    sys.stdout.flush()
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    log = logging.getLogger("ros_dls_ik")
    handler, level = _ToStderr(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except DlsError as error:
        print(f"dls_ik: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 128 + signal.SIGPIPE
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


if __name__ == "__main__":
    sys.exit(main())
