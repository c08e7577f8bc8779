"""The servo's worker process: when it starts, what it brings back, and what follows when it ends."""

import os
import signal
import socket
import threading

import numpy as np
import pytest

pytest.importorskip("rclpy")

from std_msgs.msg import String

from ros_dls_ik import DlsError
from ros_dls_ik.control.supervision.timeouts import Deadlines
from ros_dls_ik.errors import real_vector
from ros_dls_ik.nodes.servo.worker import Worker
from ros_dls_ik.ros.machine import Machine
from ros_dls_ik.ros.process import Process
from ros_dls_ik.ros.transport import widen_receive_buffers


@pytest.mark.live
def test_jobs_run_in_another_process_and_one_that_ends_it_is_refused(ros):
    worker, done = Worker(Process(ros.node, Machine()), Deadlines()), threading.Event()
    thread = threading.Thread(target=worker.run, args=(done,))
    thread.start()
    try:
        large = np.arange(3e6).reshape(-1, 3)
        fatal, negated = worker.submit(os._exit, 1), worker.submit(np.negative, large)
        refused, pid = worker.submit(real_vector, [1, 2], 3, "a place"), worker.submit(os.getpid)
        niceness = worker.submit(os.nice, 0)
        ros.until(niceness.done)
    finally:
        done.set()
        thread.join()
    assert np.array_equal(negated.result(), -large) and negated.result().flags.writeable
    assert isinstance(fatal.exception(), DlsError) and "a place must be 3 numbers" in str(refused.exception())
    assert niceness.result() == min(os.nice(0) + 5, 19)
    with pytest.raises(ProcessLookupError):
        os.kill(pid.result(), 0)


class Echo:
    def __init__(self, desk, greeting):
        self.hear = desk.post
        desk.post((greeting, desk.topic))

    def work(self):
        pass


def test_a_reader_starts_with_its_publisher_and_is_doubted_while_it_cannot_read(ros, monkeypatch):
    from lockstep import WORK

    readers = []

    def work(process):
        worker = Worker(process, Deadlines())
        readers.append(worker.reader("~/big", Echo, "hello"))
        worker.run(threading.Event())

    monkeypatch.setitem(WORK, "owner", work)
    ros.start("owner", "-r", "~/big:=/large")
    ros.run_for(0.5)
    (reader,) = readers
    assert not ros.workers and not reader.doubt
    ros.node.create_publisher(String, "/large", 1)
    assert "/large is starting" in ros.until(lambda: reader.doubt)
    ros.until(lambda: not reader.doubt)
    reader.send("again")
    ros.until(lambda: list(reader.messages) == [("hello", "/large"), "again"])
    ros.workers[0].send_signal(signal.SIGSTOP)
    assert "does not answer" in ros.until(lambda: reader.doubt)
    ros.workers[0].kill()
    ros.until(lambda: "has ended" in reader.doubt)
    ros.until(lambda: not reader.doubt)
    assert len(ros.workers) == 2 and len(reader.messages) == 3


def test_the_buffers_of_open_sockets_are_widened():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as end:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        widen_receive_buffers()
        assert end.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) > 100_000 and end.getblocking()
