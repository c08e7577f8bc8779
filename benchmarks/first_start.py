"""The start of `dls_servo` for the Panda with an empty cache, in which it compiles its kernel.

It is timed once, until the servo says that it is ready, which it does only once a watchdog guards it. `node` has the
later starts.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.graph import Graph
from benchmarks.node import seconds_to_start
from benchmarks.table import print_table


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
            seconds = seconds_to_start(graph)
        print_table({"Panda": {"first start s": seconds}})
