"""A PointCloud2 from CDR bytes. Its points are not copied."""

import numpy as np

from ..errors import CommandError, brief
from .wire import Reader

_FLOATS = {7: "f4", 8: "f8"}  # by a PointField's datatype


class Cloud:
    """Only the header is read at first: `stamp` in ns, and `frame`."""

    def __init__(self, data: bytes) -> None:
        self._data, reader = data, Reader(data)
        self.stamp, self.frame = reader.header()
        self._height, self._width, self._fields_at = reader.number(), reader.number(), reader.offset
        self.size = self._height * self._width

    def points(self) -> np.ndarray:
        """height x width x 3, as float32."""
        reader = Reader(self._data)
        reader.offset = self._fields_at
        fields = [(reader.text(), reader.number(), reader.byte(), reader.number()) for _ in range(reader.count())]
        order, point_step, row_step, length = "<>"[bool(reader.byte())], *(reader.number() for _ in range(3))
        if not self.size:
            if length:
                raise CommandError(f"it has {length} bytes of data, but its width or height is 0")
            return np.empty((0, 0, 3), np.float32)
        row = self._width * point_step
        row_step = row if self._height == 1 or not row_step else row_step  # many senders of one row leave it wrong
        if row_step < row:
            raise CommandError(f"its row_step of {row_step} is less than width x point_step, which is {row}")
        needed = (self._height - 1) * row_step + row
        if not needed <= length <= min(needed + row_step - 1, len(self._data) - reader.offset):
            raise CommandError(f"it has {length} bytes of data, but its height, width and steps make {needed}")
        shape, by_name = (self._height, self._width), {name: rest for name, *rest in reversed(fields)}
        axes = []
        for name in "xyz":
            if name not in by_name:
                raise CommandError(f"it has no field {name!r}, only {brief([field[0] for field in fields])}")
            offset, datatype, _ = by_name[name]
            if datatype not in _FLOATS:
                raise CommandError(f"its field {name!r} has datatype {datatype}, not FLOAT32 or FLOAT64")
            kind = np.dtype(order + _FLOATS[datatype])
            if offset + kind.itemsize > point_step:
                raise CommandError(f"its field {name!r} ends beyond its point_step of {point_step}")
            axes.append(np.ndarray(shape, kind, self._data, reader.offset + offset, (row_step, point_step)))
        with np.errstate(over="ignore", invalid="ignore"):
            return np.moveaxis(np.array(axes, np.float32), 0, -1)
