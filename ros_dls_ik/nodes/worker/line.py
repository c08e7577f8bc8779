"""Objects between two processes. Their arrays go through the socket in place, while Python's lock is free."""

import contextlib
import pickle
import queue
import socket
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_SIZE = struct.Struct("=Q")
_END = object()


class Line:
    """One end. `hear` gets each object from the other, and `on_end` follows the last, in a thread of the line's."""

    def __init__(self, end: socket.socket, hear: Callable[[Any], None], on_end: Callable[[], None]) -> None:
        self._socket, self._hear, self._on_end = end, hear, on_end
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def send(self, message: Any) -> None:
        """It never waits. The message is pickled later, so it must not change."""
        self._outbox.put(message)

    def _write(self) -> None:
        with self._socket, contextlib.suppress(OSError):
            try:
                while (message := self._outbox.get()) is not _END:
                    arrays: list[pickle.PickleBuffer] = []
                    parts = [memoryview(pickle.dumps(message, 5, buffer_callback=arrays.append))]
                    parts += [array.raw() for array in arrays]
                    self._socket.sendall(b"".join(map(_SIZE.pack, [len(parts), *map(len, parts)])))
                    for part in parts:
                        self._socket.sendall(part)
            finally:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self) -> None:
        try:
            with contextlib.suppress(OSError):
                while True:
                    (count,) = _SIZE.unpack(self._receive(_SIZE.size))
                    sizes = _SIZE.iter_unpack(self._receive(count * _SIZE.size))
                    text, *arrays = [self._receive(size) for (size,) in sizes]
                    self._hear(pickle.loads(text, buffers=arrays))
        finally:
            self._outbox.put(_END)
            self._on_end()

    def _receive(self, size: int) -> memoryview:
        whole = rest = np.empty(size, np.uint8).data  # a bytearray would be zeroed under the lock
        while rest:
            if not (count := self._socket.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise ConnectionResetError
            rest = rest[count:]
        return whole
