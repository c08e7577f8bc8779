"""`dls_ik inspect` and `dls_ik solve`, and what all commands do with bad input."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from benchmarks.robots import corpus_file
from ros_dls_ik import Robot
from ros_dls_ik.cli.main import main
from ros_dls_ik.model.poses import quaternion_of

ROOT = Path(__file__).parents[1]
once = pytest.mark.once

# Two branches, no acceleration limits, and names that YAML would not read as text.
FORK = """<robot name="fork" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="speed" default="1.5"/>
  <link name="on"/><link name="1e3"/><link name="b: #é"/>
  <joint name="y" type="revolute"><parent link="on"/><child link="1e3"/>
    <limit lower="-1" upper="2" velocity="$(arg speed)" effort="1"/></joint>
  <joint name="other" type="continuous"><parent link="on"/><child link="b: #é"/></joint>
</robot>"""


@pytest.fixture
def fork(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my fork.xacro").write_text(FORK, encoding="utf-8")
    return "my fork.xacro"


@once
def test_inspect_lists_the_tips_when_none_is_obvious(fork, capsys):
    assert main(["inspect", fork]) == 0
    out = capsys.readouterr().out
    assert "1e3" in out and "b: #é" in out and "--tip" in out


@once
def test_inspect_shows_limits_and_doubts(fork, capsys):
    assert main(["inspect", fork, "--tip", "1e3", "--xacro-arg", "speed:=0.75"]) == 0
    out = capsys.readouterr().out
    assert ["y", "revolute", "-1", "2", "0.75", "5"] in [line.split()[:6] for line in out.splitlines()]
    assert "no acceleration limit for 'y'" in out and "Not moved: other" in out


@once
def test_inspect_handles_every_public_description(capsys):
    for entry in json.loads(corpus_file("index.json").read_text()):
        code, said = main(["inspect", str(corpus_file(entry["file"]))]), capsys.readouterr()
        assert (code, said.err.count("\n")) in ((0, 0), (2, 1)), entry["file"]
        assert code == 0 or not entry["loads_in_pinocchio"], said.err


@once
def test_names_cannot_steer_the_terminal(fork, capsys):
    Path(fork).write_text(FORK.replace("b: #é", "b&#155;2J"), encoding="utf-8")
    assert main(["inspect", fork]) == 0
    assert r"b\x9b2J" in capsys.readouterr().out


@once
def test_the_starter_file_is_replaced_only_on_request(fork, capsys):
    command, file = ["inspect", fork, "--tip", "1e3", "--write", "arm.yaml"], Path("arm.yaml")
    file.write_text("mine")
    assert main(command) == 2
    assert file.read_text() == "mine" and "--force" in capsys.readouterr().err
    assert main([*command, "--force"]) == 0
    assert "ros__parameters" in file.read_text()


@once
def test_the_starter_file_turns_self_collision_on_where_there_are_shapes(fork):
    assert main(["inspect", str(ROOT / "test" / "arm6.urdf"), "--write", "shaped.yaml"]) == 0
    assert main(["inspect", fork, "--tip", "1e3", "--write", "bare.yaml"]) == 0
    assert "self_collision: true" in Path("shaped.yaml").read_text()
    assert "self_collision" not in Path("bare.yaml").read_text()


def test_the_servo_accepts_the_starter_file(ros, fork):
    from std_msgs.msg import String

    from ros_dls_ik.ros.configuration import Configuration
    from ros_dls_ik.ros.handles import LATCHED

    assert main(["inspect", fork, "--tip", "1e3", "--xacro-arg", "speed:=0.75", "--write", "arm.yaml"]) == 0
    ros.start("dls_servo", "--params-file", str(Path("arm.yaml").resolve()))  # from another folder
    heard = ros.listen(String, "dls_servo/configuration", LATCHED)
    configuration = Configuration.from_json(ros.until(lambda: heard)[0].data)
    assert (configuration.base, configuration.tips, configuration.joints) == ("on", ["1e3"], ["y"])
    assert configuration.limits["y"]["max_velocity"] == 0.75
    assert configuration.home is None  # a guess must not become the goal of ~/home


@once
def test_servo_yaml_holds_the_defaults():
    from ros_dls_ik.control.settings import GENTLE_SETTINGS
    from ros_dls_ik.nodes.servo.parameters import ServoParameters

    values = yaml.safe_load((ROOT / "config" / "servo.yaml").read_text())["/**/dls_servo"]["ros__parameters"]
    assert values.items() <= (vars(ServoParameters()) | GENTLE_SETTINGS).items()


def solve(capsys, *arguments):
    code = main(["solve", *map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


@once
def test_solve_takes_a_quaternion_or_angles(capsys):
    expected = np.array([[0, 1, 0, 0.4], [1, 0, 0, -0.1], [0, 0, -1, 0.3], [0, 0, 0, 1]], float)
    for turn in (quaternion_of(expected), (np.pi, 0, np.pi / 2)):
        code, answer = solve(capsys, "panda", "--target", 0.4, "-1e-1", 0.3, *turn)
        assert code == 0 and answer["converged"]
        np.testing.assert_allclose(Robot.load("panda").pose(answer["q"]), expected, atol=2e-5)


@once
def test_solve_takes_several_tips(capsys):
    robot = Robot.load("arm_hand")
    targets = {tip: robot.pose(robot.home + 0.1, tip)[:3, 3] for tip in robot.tips}
    code, answer = solve(capsys, "arm_hand", *(word for tip in targets for word in ("--target", tip, *targets[tip])))
    assert code == 0 and answer["joint_names"] == robot.joint_names
    for tip, position in targets.items():
        np.testing.assert_allclose(robot.pose(answer["q"], tip)[:3, 3], position, atol=2e-5)


@once
def test_solve_reports_the_best_effort(capsys):
    code, answer = solve(capsys, "2r", "--target", 2.3, 0, 0)
    assert code == 1 and not answer["converged"] and answer["residual"] == pytest.approx(0.3, abs=1e-4)
    assert main(["solve", "2r", "--target", "2.3", "0", "0"]) == 1
    assert capsys.readouterr().out.startswith("NOT converged")


@once
def test_the_seed_chooses_the_branch(capsys):
    for sign in (1, -1):
        _, answer = solve(capsys, "2r", "--target", 1, 1, 0, "--seed", 0.7, sign, "--no-restarts")
        assert answer["q"][1] == pytest.approx(sign * np.pi / 2, abs=1e-4)


@once
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("slove", "invalid choice"),
        ("inspect missing.urdf", "cannot read"),
        ("inspect pnada", "did you mean 'panda'"),
        ("inspect panda --tip hand", "panda_hand_tcp"),
        ("inspect panda --base nowhere", "unknown base"),
        ("inspect panda --xacro-arg a=b", "name:=value"),
        ("inspect panda --write no/such/folder.yaml", "cannot write"),
        ("solve panda", "--target"),
        ("solve panda --target 1 2", "a target is"),
        ("solve panda --target 1 2 nan", "finite"),
        ("solve panda --target 1 2 3 0 0 0 0", "quaternion"),
        ("solve panda --target 1 2 3 --target 1 2 3", "different tip"),
        ("solve panda --target 1 2 3 --seed 0", "7 numbers"),
        ("solve panda --target 1 2 3 --step-size 9", "step_size"),
        ("solve dual_arm --target 1 2 3", "which tip"),
        ("study", "NAME"),
        ("study tradeoff --damping -1", "damping"),
        ("study approach --robot dual_arm", "--tip"),
        ("study sweep --radius nan", "radius"),
        ("study sweep --tip tool", "--robot"),
        ("demo --duration -1", "--duration"),
        ("demo --domain 999", "--domain"),
        ("demo --robot missing.urdf", "cannot read"),
        ("demo --params-file missing.yaml", "cannot read"),
    ],
)
def test_bad_input_gets_one_line(command, cause, capsys, tmp_path, monkeypatch, warm_cache):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and cause in err


@once
def test_only_the_demo_needs_ros(tmp_path):
    script = """
import sys
from ros_dls_ik.cli.main import main
for command in ("inspect 2r --write arm.yaml", "solve 2r --target 1 1 0", "study tradeoff"):
    assert main(command.split()) == 0
assert not [name for name in sys.modules if name.startswith("rclpy") or "_msgs" in name]
sys.modules["rclpy"] = None  # as where it is not installed
sys.exit(main(["demo"]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2 and "ros_dls_ik[ros]" in done.stderr, done.stderr
