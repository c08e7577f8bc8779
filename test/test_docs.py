"""The manual's examples run, and nothing public is missing from it."""

import re
import runpy
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from rig import Rig

import ros_dls_ik
from benchmarks.robots import vendor_files
from ros_dls_ik import Status
from ros_dls_ik.cli.main import main
from ros_dls_ik.control.feedback import KEYS

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
PAGES["examples/README.md"] = ROOT / "examples" / "README.md"


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


SCRIPTS = sorted((ROOT / "examples").glob("*.py"))
WIPING = ROOT / "examples" / "ros_wipe.py"  # it needs a table and a sensor, which test_node_force.py has
EXAMPLES = {
    f"{page} {number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL), start=1)
} | {script.name: script.read_text(encoding="utf-8") for script in SCRIPTS if script != WIPING}


@pytest.mark.parametrize("name", [name for name, code in EXAMPLES.items() if "rclpy" not in code])
def test_library_examples(name, monkeypatch):
    assert "assert " in EXAMPLES[name], "an example should check its own claim"
    monkeypatch.setattr(sys, "argv", [name])
    exec(EXAMPLES[name], {"__file__": ROOT / "examples" / name})


@pytest.mark.parametrize("name", [name for name, code in EXAMPLES.items() if "rclpy" in code])
@pytest.mark.live
def test_ros_examples(ros, name):
    ros.start("dls_sim", robot="panda")
    ros.start("dls_servo", command_timeout=60.0)  # a stall can make a stream of a target that is repeated
    example = ros.run(sys.executable, "-c", EXAMPLES[name])
    ros.until(lambda: example.poll() is not None, timeout=60)
    assert example.returncode == 0, example.log


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_script_is_in_the_index_and_imports_only_public_names(script):
    assert f"]({script.name})" in text_of("examples/README.md")
    modules = re.findall(r"^(?:from|import) (\S+)", script.read_text(encoding="utf-8"), re.MULTILINE)
    ours = {module for module in modules if module.startswith(("ros_dls_ik", "benchmarks", "test"))}
    assert ours and ours <= {"ros_dls_ik", "ros_dls_ik.client"}


def test_the_api_reference_is_current_and_has_every_public_name():
    assert [name for name in ros_dls_ik.__all__ if f"### {name}\n" not in text_of("api.md")] == []
    assert text_of("api.md") == runpy.run_path(ROOT / "docs" / "write_api.py")["page"]() + "\n", "run `make docs`"


def test_the_parameter_reference_is_current_and_has_every_node():
    scripts = [script for script in entry_points(group="console_scripts") if "ros_dls_ik.executables" in script.value]
    nodes = [script.name for script in scripts if script.name != "dls_ik"]
    assert len(nodes) > 6 and [node for node in nodes if f"## {node}\n" not in text_of("parameters.md")] == []
    assert text_of("parameters.md") == runpy.run_path(ROOT / "docs" / "write_parameters.py")["page"]() + "\n"


def test_the_feedback_is_documented():
    names = [*Status.__members__, *(key for key in KEYS if not re.search("_(vy|vz|wx|wy)$", key))]
    assert [name for name in names if f"`{name}`" not in text_of("feedback.md")] == []


def test_the_running_servos_topics_services_and_parameters_are_documented(ros):
    from rcl_interfaces.srv import ListParameters

    Rig(ros)
    node, name = ros.node, ("dls_servo", "/")
    lists = (node.get_publisher_names_and_types_by_node, node.get_subscriber_names_and_types_by_node)
    ros.until(
        lambda: (
            "dls_servo" in node.get_node_names()
            and "/dls_servo/home" in dict(node.get_service_names_and_types_by_node(*name))
        )
    )
    ends = [end for listed in (*lists, node.get_service_names_and_types_by_node) for end, _ in listed(*name)]
    ours = [end.replace("/dls_servo/", "~/") for end in ends if not re.search("parameter|rosout|type_description", end)]
    ours = [end.partition("/_action/")[0] for end in ours]
    assert len(ours) > 15
    assert [end for end in ours if not re.search(f"`/?{end.lstrip('/')}`", text_of("ros-interface.md"))] == []
    parameters = set(ros.call(ListParameters, "dls_servo/list_parameters").result.names)
    missing = {parameter for parameter in parameters if f"`{parameter}`" not in text_of("parameters.md")}
    assert missing <= {"start_type_description_service"} and "gain" in parameters


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page, path in PAGES.items():
        assert page == "README.md" or path.relative_to(ROOT).as_posix() in text_of("README.md")
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = path.parent / file if file else path
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], f"{page}: {anchor}"


def test_the_walk_through_shows_what_inspect_prints(tmp_path, monkeypatch, capsys):
    share = Path(vendor_files()["robot"]).parents[2]
    command, shown = re.search(
        r"dls_ik (inspect .*?)```\s+```text\n(.*?)```", text_of("walk-through.md"), re.S
    ).groups()
    for name, package in (("$UR", "ur_description"), ("$MOVEIT", "ur_moveit_config")):
        command = command.replace(name, str(share / package))
    monkeypatch.chdir(tmp_path)
    assert main(command.replace("\\\n", "").split()) == 0
    assert set(shown.splitlines()) - set(capsys.readouterr().out.splitlines()) == {"..."}


def test_every_benchmark_that_the_manual_names_can_be_chosen():
    named = set(re.findall(r"ARGS=([a-z_]+)", text_of("benchmarks.md")))
    usage = subprocess.run([sys.executable, "-m", "benchmarks", "--help"], cwd=ROOT, capture_output=True, text=True)
    assert len(named) > 20 and named <= set(re.findall(r"\w+", usage.stdout))
