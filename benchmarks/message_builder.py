"""Builds one package of message types for rclpy: `python -m benchmarks.message_builder SOURCE PREFIX USED_PREFIX...`.

It calls ROS's own generators as their CMake files do, but only those that rclpy needs, and compiles all their output
as one library. That takes a fraction of CMake's time.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import rosidl_generator_c
import rosidl_generator_py
import rosidl_typesupport_c
import rosidl_typesupport_introspection_c
from rosidl_adapter import convert_to_idl
from rosidl_generator_type_description import generate_type_hash
from rosidl_typesupport_fastrtps_c import generate_typesupport_fastrtps_c

ROS = Path(sys.prefix)
SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
GENERATORS = {
    "rosidl_generator_c": rosidl_generator_c.generate_c,
    "rosidl_typesupport_fastrtps_c": generate_typesupport_fastrtps_c,
    "rosidl_typesupport_introspection_c": rosidl_typesupport_introspection_c.generate_c,
    "rosidl_typesupport_c": lambda arguments: rosidl_typesupport_c.generate_c(arguments, SUPPORTS),
    "rosidl_generator_py": lambda arguments: rosidl_generator_py.generate_py(arguments, ["rosidl_typesupport_c"]),
}


def generate(source: Path, prefix: Path, used: list[Path], scratch: Path) -> None:
    """The C and C++ go beside their headers."""
    package, share = source.name, prefix / "share" / source.name
    files = [convert_to_idl(source, package, file.relative_to(source), share) for file in source.glob("*/*.*")]
    names = [file.relative_to(share) for file in files]
    others = {file.parents[1] for place in (ROS, *used) for file in place.glob("share/*/msg/*.idl")}
    shared = {
        "package_name": package,
        "idl_tuples": [f"{share}:{name}" for name in names],
        "type_description_tuples": [f"{name}:{share / name.with_suffix('.json')}" for name in names],
        "ros_interface_files": [str(file) for file in source.glob("*/*.*")],
        "include_paths": [f"{folder.name}:{folder}" for folder in others],
        "target_dependencies": [],
    }

    def arguments(generator: str, output: Path) -> str:
        own = {"output_dir": str(output), "template_dir": str(ROS / "share" / generator / "resource")}
        (scratch / "arguments.json").write_text(json.dumps(shared | own))
        return str(scratch / "arguments.json")

    generate_type_hash(arguments("", share))
    for generator, run in GENERATORS.items():
        output = prefix / ("python" if generator.endswith("_py") else f"include/{generator}") / package
        (output / "msg").mkdir(parents=True, exist_ok=True)
        run(arguments(generator, output))
        for template in (ROS / "share" / generator / "resource").glob("*.h.in"):
            text = template.read_text().replace("@PROJECT_NAME_UPPER@", package.upper())
            (output / "msg" / template.stem).write_text(text.replace("@PROJECT_NAME@", package))
    (prefix / "python" / package / "__init__.py").touch()


def compile_all(package: str, prefix: Path, used: list[Path], scratch: Path) -> None:
    folders = [folder for place in (prefix, *used, ROS) for folder in (place / "include", *place.glob("include/*/"))]
    includes = [f"-I{folder}" for folder in (*folders, sysconfig.get_path("include"), np.get_include())]
    units = set(prefix.rglob("*.c*"))
    for ending in ("__type_support_c.cpp", "_s.c"):  # slow for their headers; the rest has static names that clash
        joined = {file for file in units if file.name.endswith(ending)}
        (scratch / ending).write_text("".join(f'#include "{file}"\n' for file in joined))
        units = units - joined | {scratch / ending}
    (prefix / "lib").mkdir(exist_ok=True)
    library = prefix / "lib" / f"lib{package}.so"
    needed = [file for place in used for file in place.glob("lib/*_msgs.so")]
    needed += [
        file for name in ("*rosidl_*_c", "*rosidl_generator_py", "fastcdr") for file in ROS.glob(f"lib/lib{name}.so")
    ]
    options = ["-w", "-shared", "-fPIC", f"-Wl,-rpath,{ROS / 'lib'}"]
    subprocess.run(
        ["cc", *options, *includes, *units, "-Wl,--as-needed", *needed, "-lstdc++", "-o", library], check=True
    )
    (prefix / "python" / package / f"{package}_s__rosidl_typesupport_c.so").symlink_to(library)
    for support in SUPPORTS:  # ROS opens these by name
        name = f"lib{package}__{support}.so"
        linking = [f"-Wl,-soname,{name}", "-Wl,--no-as-needed", library]
        subprocess.run(["cc", *options, *linking, "-o", library.with_name(name)], check=True)


if __name__ == "__main__":
    source, prefix, *used = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        generate(source, prefix, used, Path(scratch))
        compile_all(source.name, prefix, used, Path(scratch))
