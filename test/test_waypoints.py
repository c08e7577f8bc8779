"""The reader of waypoint files."""

import numpy as np
import pytest
import yaml
from damage import damaged
from hypothesis import given

from ros_dls_ik import DlsError
from ros_dls_ik.apps.waypoints import read_waypoints
from ros_dls_ik.model.files import share_folder

pytestmark = pytest.mark.once
CONFIG = share_folder() / "config"


def write(folder, *waypoints, **top):
    file = folder / "waypoints.yaml"
    file.write_text(yaml.safe_dump({"version": 1, "waypoints": list(waypoints), **top}))
    return str(file)


def test_reads_every_key(tmp_path):
    turned = {"name": "a", "position": [1, 2, 3], "orientation": [0, 0, 2, 2], "tip": "hand", "speed": 0.1}
    a, b, c = read_waypoints(
        write(tmp_path, turned, {"offset": [0, 0, 1], "rpy": [0, 0, np.pi / 2]}, {"offset": [0, 0, 0]}, speed=0.4)
    )
    assert (a.name, a.tip, a.speed, a.is_offset) == ("waypoint 1 ('a')", "hand", 0.1, False)
    assert (b.name, b.tip, b.speed, b.is_offset, c.rotation) == ("waypoint 2", None, 0.4, True, None)
    assert a.position.tolist() == [1, 2, 3]
    for rotation in (a.rotation, b.rotation):
        assert rotation == pytest.approx(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "either `position` or `offset`"),
        ({"position": [0, 0, 0], "offset": [0, 0, 0]}, "either `position` or `offset`"),
        ({"postion": [0, 0, 0]}, "did you mean 'position'"),
        ({"position": [0, 0]}, "3 numbers"),
        ({"position": [0, True, 0]}, "must be a number"),
        ({"position": [0, float("nan"), 0]}, "got nan"),
        ({"position": [400, 0, 300]}, "from -50 to 50"),
        ({"position": [0, 0, 0], "orientation": [0, 0, 0, 0]}, "is zero"),
        ({"position": [0, 0, 0], "rpy": [180, 0, 0]}, "!degrees"),
        ({"position": [0, 0, 0], "rpy": [0, 0, 0], "orientation": [0, 0, 0, 1]}, "not both"),
        ({"position": [0, 0, 0], "speed": 0}, "speed must be from"),
        ({"position": [0, 0, 0], "tip": "foot"}, "unknown tip 'foot'"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, fields, cause):
    with pytest.raises(DlsError, match=r"waypoints.yaml.*waypoint 2 \('bad'\)") as refusal:
        read_waypoints(write(tmp_path, {"offset": [0, 0, 0]}, {"name": "bad", **fields}), ["hand"])
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "version: 1"), ("version: 2", "must be the number 1"), ("version: 1\nwaypoints: []", "at least one")],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(DlsError, match=cause):
        read_waypoints(tmp_path / "file.yaml")


@given(damaged(CONFIG / "waypoints_panda.yaml"))
def test_damaged_waypoints_are_usable_or_refused_in_one_line(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "damaged_waypoints.yaml"
    file.write_bytes(data)
    try:
        waypoints = read_waypoints(file)
    except DlsError as error:
        assert "\n" not in str(error) and file.name in str(error)
        return
    for waypoint in waypoints:
        assert np.isfinite(waypoint.position).all() and waypoint.position.shape == (3,) and waypoint.speed > 0
        assert waypoint.rotation is None or np.linalg.det(waypoint.rotation) == pytest.approx(1)
