"""`dls_ik study`, judged by the files that it writes."""

import csv

import pytest

from benchmarks.robots import corpus_file
from ros_dls_ik.cli.main import main

pytestmark = pytest.mark.once


def cell(text):
    try:
        return float(text)
    except ValueError:
        return text


@pytest.fixture
def study(tmp_path):
    def run(name, *options):
        assert main(["study", name, "--output", str(tmp_path / "new"), *map(str, options)]) == 0
        assert (tmp_path / "new" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        with (tmp_path / "new" / f"{name}.csv").open() as stream:
            return [{key: cell(text) for key, text in row.items()} for row in csv.DictReader(stream)]

    return run


def test_tradeoff_gives_the_textbook_values(study, capsys):
    rows = {row["law"]: row for row in study("tradeoff") if row["elbow_deg"] == 1.0}
    assert rows["pinv"]["joint_speed_rad_s"] == pytest.approx(1.2811205424202452)
    assert rows["pinv"]["residual_percent"] == 0
    assert rows["fixed 0.05"]["joint_speed_rad_s"] == pytest.approx(0.030476604656839122)
    assert rows["fixed 0.05"]["residual_percent"] == pytest.approx(97.6157479224052)
    assert "97.62" in capsys.readouterr().out


@pytest.mark.parametrize("file", [None, "ur5.urdf"])
def test_near_a_singularity_only_the_pseudoinverse_runs_away(study, file):
    rows = study("approach", *(["--robot", corpus_file(file)] if file else []))
    peaks = {row["method"]: row["joint_speed_rad_s"] for row in sorted(rows, key=lambda row: row["joint_speed_rad_s"])}
    runaway = peaks.pop("pinv")
    assert set(peaks) == {"adaptive", "fixed", "truncated", "jparse"}
    assert runaway > 20 * max(peaks.values())
    assert min(row["sigma_min"] for row in rows if row["method"] == "adaptive") < 0.01


def test_sweep_shows_the_collapse_and_its_cures(study):
    rows = {
        (row["law"], row["damping"]): row for row in study("sweep", "--damping", 1e-3, 1e-2, "--posture-gain", 0, 5)
    }
    collapsed = rows["plain, posture gain 0", 1e-3]
    assert collapsed["final_error_mm"] == pytest.approx(272, abs=1)
    assert collapsed["posture_drift_rad"] == pytest.approx(2.539, abs=1e-3)
    assert collapsed["first_step_at_limit"] > 0
    for cure in (("plain, posture gain 0", 1e-2), ("plain, posture gain 5", 1e-3)):
        assert rows[cure]["final_error_mm"] == pytest.approx(0.7, abs=0.05)
    assert rows["full law", 1e-3]["final_error_mm"] < 0.1


def test_sweep_takes_another_robot_past_its_edge(study, capsys):
    plain, full = study("sweep", "--robot", "2r", "--damping", 0.05, "--posture-gain", 0)
    assert "to 2.06 m" in capsys.readouterr().out
    assert plain["rms_error_mm"] > 10 and full["rms_error_mm"] > 10 and full["final_error_mm"] < 1
