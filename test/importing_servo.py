"""The real `dls_servo`, which prints each module that the tick's thread imports."""

import sys
import threading

from ros_dls_ik.executables import servo
from ros_dls_ik.nodes.servo import node


def tell(event, arguments):
    if event == "import" and threading.current_thread() is threading.main_thread():
        print(f"the tick imports {arguments[0]}", flush=True)


def prepare_thread(*arguments, prepare=node.prepare_thread):
    prepare(*arguments)
    sys.addaudithook(tell)


node.prepare_thread = prepare_thread
sys.exit(servo())
