"""A PointCloud2 of float32 x, y and z, as CDR bytes."""

import struct

import numpy as np

from . import wire

_FLOAT32 = 7  # a PointField's datatype
_FIELDS = b"".join(wire.text(name) + struct.pack("<IB3xI", 4 * axis, _FLOAT32, 1) for axis, name in enumerate("xyz"))
_POINT_SIZE = 12


def write_cloud(stamp: int, frame: str, points: np.ndarray) -> bytes:
    """`points` is N x 3, or height x width x 3 for an organised cloud. The stamp is in ns."""
    height, width = points.shape[:2] if points.ndim == 3 else (1, len(points))
    layout = struct.pack("<3I", height, width, 3) + _FIELDS
    sizes = struct.pack("<?3x3I", False, _POINT_SIZE, _POINT_SIZE * width, _POINT_SIZE * width * height)
    is_dense = struct.pack("<?3x", bool(np.isfinite(points).all()))
    data = points.astype("<f4", copy=False).tobytes()
    return b"".join([wire.stamp(stamp), wire.text(frame), layout, sizes, data, is_dense])
