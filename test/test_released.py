"""What was written and saved for a release works unchanged. The folder `released` holds it."""

import runpy
from pathlib import Path

import pytest
import yaml

from ros_dls_ik import Feedback, Status
from ros_dls_ik.ros.parameter_file import ParameterFile

FOLDER = Path(__file__).with_name("released")
TOPICS = {
    "sensor_msgs/msg/JointState": "joint_cmds",
    "geometry_msgs/msg/TwistStamped": "delta_twist_cmds residual achieved_twist",
    "geometry_msgs/msg/Twist": "cmd_vel",
    "geometry_msgs/msg/PoseStamped": "pose_target_cmds tip_pose",
    "sensor_msgs/msg/MultiDOFJointState": "tip_targets",
    "visualization_msgs/msg/MarkerArray": "obstacles known_obstacles",
    "std_msgs/msg/Float64MultiArray": "joint_positions",
    "diagnostic_msgs/msg/DiagnosticArray": "diagnostics",
    "std_msgs/msg/Float64": "sigma_min",
    "std_msgs/msg/String": "configuration",
    "std_msgs/msg/Bool": "heartbeat",
    "std_srvs/srv/SetBool": "pause_servo",
    "std_srvs/srv/Trigger": "home",
}
PARAMETERS = """robot robot_description xacro_args tip base home limits srdf rate output joints command_timeout
state_timeout target_timeout diagnostics_rate realtime_priority cpu_affinity lock_memory method damping threshold gain
rotation_weight axes axis_weights joint_weights priority tip_axes tip_weights tip_ranks posture_gain error_damping
line_weight escape_speed passing_tube speed_scale acceleration_scale max_linear_speed max_angular_speed limit_margin
position_tolerance orientation_tolerance following_timeout self_collision clearance floor"""

DUMP = FOLDER / "dump_0.2.0.yaml"  # what `ros2 param dump` printed for each node, one after the other


@pytest.mark.both
def test_the_program():
    runpy.run_path(str(FOLDER / "program.py"))


@pytest.mark.live
def test_the_nodes_with_saved_files(ros):
    from diagnostic_msgs.msg import DiagnosticArray
    from forking import PATIENT
    from rcl_interfaces.srv import ListParameters

    from benchmarks.graph import executable

    def start(name, *arguments):
        return ros.run(executable(name), "--ros-args", *arguments, cwd=FOLDER)

    ros.start("dls_sim", robot="2r", output="position", joints=["joint2", "joint1"], rate=200, lag=0.01)
    nodes = [
        start("dls_servo", "--params-file", "servo.yaml", *ros.parameter_arguments(PATIENT)),
        start("dls_watchdog", "-p", "servo:=dls_servo"),
        start("dls_teleop", "-p", "mapping:=./teleop_xbox.yaml"),
        start("dls_planner", "-p", "waypoints:=waypoints_2r.yaml"),
    ]
    for node in nodes:
        ros.await_log(node)
    reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
    ros.until(lambda: reports and Feedback.from_message(reports[-1]).achieved.any())
    report = Feedback.from_message(reports[-1], "tip")
    assert report.sigma_min > 0 and report.nearest_pair[1] == "post" and not report.status & Status.BAD_INPUT

    wanted = {(f"/dls_servo/{name}", kind) for kind, names in TOPICS.items() for name in names.split()}
    listed = (ros.node.get_topic_names_and_types, ros.node.get_service_names_and_types)
    ros.until(lambda: wanted <= {(name, kinds[0]) for names in listed for name, kinds in names()})
    assert set(PARAMETERS.split()) <= set(ros.call(ListParameters, "dls_servo/list_parameters").result.names)


def test_a_dump_starts_each_node_with_the_same_values(ros, monkeypatch):
    from test_ros2_control import parameters_of

    monkeypatch.chdir(FOLDER)
    names = ["/dls_sim", "/dls_watchdog", "/dls_servo", "/dls_teleop", "/dls_planner"]
    for node in [ros.start(name[1:], "--params-file", DUMP.name) for name in names]:
        ros.await_log(node, "ready:")
    for name in names:
        saved = yaml.safe_load(DUMP.read_text())[name]["ros__parameters"]
        post = saved.pop("obstacles", {}).get("post", {})
        saved |= {f"obstacles.post.{key}": value for key, value in post.items()}
        assert saved.items() <= parameters_of(ros, name).items()


@pytest.mark.parametrize(
    ("node", "module", "cls"),
    [("/dls_viewer", "viewer.parameters", "ViewerParameters"), ("/dls_pad", "nodes.pad", "PadParameters")],
)
def test_a_dump_suits_the_nodes_that_need_extras(node, module, cls):
    saved = ParameterFile(DUMP).of(node)
    del saved["use_sim_time"], saved["start_type_description_service"]
    parameters = getattr(pytest.importorskip(f"ros_dls_ik.{module}"), cls)(**saved)
    for name, value in saved.items():
        assert getattr(parameters, name) == (tuple(value) if isinstance(value, list) else value)
