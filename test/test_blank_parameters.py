"""A parameter without a value is refused by name, whichever way its file takes to a node."""

import pytest

from ros_dls_ik import DlsError
from ros_dls_ik.cli.main import main
from ros_dls_ik.ros.parameter_file import ParameterFile

pytest.importorskip("rclpy")

from benchmarks.graph import executable
from ros_dls_ik.stack.programs import servo_stack

OTHERS = "/camera:\n  ros__parameters:\n    frame: null\n"


def write(folder, line):
    (folder / "cell.yaml").write_text(f"/**/dls_servo:\n  ros__parameters:\n    robot: 2r\n    {line}\n{OTHERS}")
    return str(folder / "cell.yaml")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *((f"floor:{blank}", "floor") for blank in ("", " ~", " null", "  # 0.0")),
        ("home: [0, ~]", "home"),
        ("obstacles: {post: {type: sphere, link: }}", "obstacles.post.link"),
    ],
)
def test_a_launch_file_refuses_it(tmp_path, line, name):
    with pytest.raises(DlsError, match=rf"cell\.yaml': parameter '{name}' has a blank value"):
        servo_stack("/", ParameterFile(write(tmp_path, line)), {})


def test_the_demo_refuses_it(tmp_path, capsys):
    assert main(["demo", "--headless", "--duration", "1", "--params-file", write(tmp_path, "floor:")]) == 2
    assert "parameter 'floor' has a blank value" in capsys.readouterr().err


def test_a_node_refuses_its_own_and_not_another_nodes(processes, tmp_path):
    causes = {
        "floor:": "'floor' has a blank value",
        "use_sim_time: ~": "'use_sim_time' has a blank value",
        "floor: []": "'floor' cannot be empty",
        "obstacles: {post: {}}": "'obstacles.post' cannot be empty",
    }
    for line, cause in causes.items():
        servo = processes.run(
            executable("dls_servo"), "--ros-args", "--params-file", write(tmp_path, line), cwd=tmp_path
        )
        assert servo.wait(60) == 2 and cause in servo.log
    file = write(tmp_path, "joints: []\n    obstacles: {}")
    assert servo_stack("/", ParameterFile(file), {})[0].parameters["robot"] == "2r"
    processes.await_log(
        processes.run(executable("dls_servo"), "--ros-args", "--params-file", file, cwd=tmp_path), "ready:"
    )
