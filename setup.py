from glob import glob

from setuptools import Distribution, find_packages, setup

PACKAGE = "ros_dls_ik"
MESSAGES = ("diagnostic-msgs", "geometry-msgs", "sensor-msgs", "std-srvs", "trajectory-msgs")
MESSAGES += ("lifecycle-msgs", "nav-msgs", "visualization-msgs")
NODES = ("servo", "sim", "sim_camera", "watchdog", "teleop", "pad", "planner", "touch", "viewer")


class ColconReadable(Distribution):
    """colcon reads the metadata back as literals, which a parsed version range is not."""

    def parse_config_files(self, *args, **kwargs):
        super().parse_config_files(*args, **kwargs)
        self.python_requires = self.metadata.python_requires = str(self.python_requires)


def ros_wheels(distribution, rclpy_version):
    messages = [f"ros-{distribution}-{name}" for name in MESSAGES]
    return [f"ros-{distribution}-rclpy[fastrtps]=={rclpy_version}", *messages]


setup(
    name=PACKAGE,
    version="0.2.0",
    distclass=ColconReadable,
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["py.typed", "viewer/*.css", "viewer/*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        *((f"share/{PACKAGE}/{folder}", glob(f"{folder}/*.*")) for folder in ("config", "launch", "urdf")),
    ],
    extras_require={
        "ros": ros_wheels("kilted", "9.1.2"),
        "ros-jazzy": ros_wheels("jazzy", "7.1.6"),
        "viewer": ["viser>=1.1.1,<1.2"],
        "joystick": ["pygame-ce>=2.5"],
        "mujoco": ["mujoco>=3.3"],
        "study": ["matplotlib>=3.6", "tqdm>=4.60"],
        "test": ["pytest", "hypothesis"],  # without pytest here, `colcon test` runs nothing
    },
    entry_points={
        "console_scripts": [
            f"dls_ik = {PACKAGE}.executables:cli",
            *(f"dls_{node} = {PACKAGE}.executables:{node}" for node in NODES),
        ]
    },
)
