"""The processes of the demo: a simulator, with a servo and a watchdog for each arm, and what drives them."""

import importlib.util
import os
import posixpath

from ..errors import SettingError
from ..model.collision import collision_model
from ..model.files import share_folder
from ..model.robot import PRESETS, Robot
from ..ros.handover import OPERATOR_ACTIVE, START_TOUR, TOUR_RUNNING
from ..ros.parameter_file import ParameterFile, Parameters, write_yaml
from ..ros.robot_source import RobotParameters, robot_from
from ..spec import specs
from .programs import Program, guarded, program
from .tour import shared_joints, tour

_DUAL_ARM = {"left": "left_tool", "right": "right_tool"}
_SIMULATED = (*specs(RobotParameters), "output", "joints", "rate")  # what the simulator and a servo must agree on
_CAMERA = "dls_sim_camera"
# With more gain, a target inside a shape leaves so much residual that the planner stands. A hand's small clearance is
# no match for a camera's noise and blind spots.
_WITH_A_CAMERA = {"gain": 3.0, "clearance": 0.02}
_HEADROOM = 0.02  # m that the arm must have over the ground at home: the servo's usual clearance
_ARM_WEIGHT = 100.0  # or a fingertip is carried by the arm, whose levers are longer, and the finger hardly bends


def _load(parameters: Parameters) -> Robot:
    source = RobotParameters(**{name: parameters[name] for name in specs(RobotParameters) if name in parameters})
    return robot_from(source, source.robot_description)


def _stands_on_the_ground(robot: Robot) -> bool:
    """Whether a floor at the base's height leaves the arm free at home. One that hangs, or lies flat, gets none."""
    shapes = collision_model(robot)
    return shapes.has_shapes and not shapes.lost and shapes.stands_over_the_ground(_HEADROOM)


def _in_the_touch_cell(servo: Program, sim: Program) -> Program:
    for name in ("robot", "robot_description", "tip", "base", "mobile"):
        if servo.parameters.get(name):
            raise SettingError(f"the touch demo has a robot of its own, so leave `{name}` out")
    if not sim.parameters.get("physics", True):
        raise SettingError("the touch demo needs physics: without it there are no forces")
    if not importlib.util.find_spec("mujoco"):
        raise SettingError("the touch demo needs MuJoCo: pip install 'ros_dls_ik[mujoco]'")
    cell = {"robot": str(share_folder() / "urdf" / "touch_cell.xml"), "tip": ["tip"]}
    cell["limits"] = servo.parameters.get("limits") or str(share_folder() / "config" / "touch_cell_limits.yaml")
    return servo._replace(parameters=servo.parameters | cell, remappings={"~/wrench": f"{sim.node}/wrench"})


class Demo:
    """`given` is for the servo, and `simulator` for the simulator alone. A bad robot is refused here.

    One that `films` has a simulated camera, through which alone the servos know the scene.
    One that `touches` has its own robot, whose force sensor the servo reads.
    """

    def __init__(
        self,
        namespace: str,
        file: ParameterFile,
        given: Parameters,
        simulator: Parameters,
        picks: bool = False,
        films: bool = False,
        touches: bool = False,
    ) -> None:
        self._namespace, self._file = namespace, file
        self._tour = ""  # the waypoints that go with the camera's scene
        defaults = ParameterFile(share_folder() / "config" / "demo.yaml").of("/dls_servo")
        if picks:
            defaults |= ParameterFile(share_folder() / "config" / "demo_pick.yaml").of("/dls_servo")
        if films:
            defaults |= _WITH_A_CAMERA
        if touches:
            defaults |= ParameterFile(share_folder() / "config" / "demo_touch.yaml").of("/dls_servo")
        whole = program("dls_servo", namespace, file, given, defaults, is_main=True)
        sim = program("dls_sim", namespace, file, simulator)
        if touches:
            whole = _in_the_touch_cell(whole, sim)
        if not whole.parameters.get("robot_description"):
            whole.parameters["robot"] = whole.parameters.get("robot") or "panda"
        start = sim.parameters.get("start")
        robot = _load(whole.parameters)
        if robot.model.given_home is None:  # so that Home leads back to where the demo began
            whole.parameters["home"] = start or robot.home.tolist()
            robot = _load(whole.parameters)
        shared = {name: whole.parameters[name] for name in _SIMULATED if name in whole.parameters}
        if shared.get("robot") == "dual_arm" and robot.tips == tuple(_DUAL_ARM.values()) and not robot.mobile:
            self._arms = [self._one_of_two(side, robot, shared | given, defaults) for side in _DUAL_ARM]
        else:
            if len(robot.tips) > 1:
                arm = shared_joints(robot)
                weights = [_ARM_WEIGHT if joint in arm else 1.0 for joint in range(len(robot.joint_names))]
                whole.parameters.setdefault("joint_weights", weights)
            self._arms = [(whole, robot)]
        for servo, arm_robot in self._arms:
            if "floor" not in servo.parameters and _stands_on_the_ground(arm_robot):
                servo.parameters["floor"] = 0.0
            if (shapes := collision_model(arm_robot)).lost or not shapes.has_self_pairs:
                servo.parameters.setdefault("self_collision", False)  # a simulated arm can harm nothing
        self.servos = [servo.node for servo, _ in self._arms]
        self._sim = program("dls_sim", namespace, file, simulator | {"servos": self.servos}, shared)
        self._cameras = [self._camera(shared)] if films else []
        file.require(*self.servos, whole.node, *(each.node for each in (self._sim, *self._cameras)))

    def _camera(self, shared: Parameters) -> Program:
        """The servos are made to listen to it. A scene in the parameter file replaces the preset's."""
        source = {name: value for name, value in shared.items() if name in specs(RobotParameters)}
        camera = program(_CAMERA, self._namespace, self._file, {}, source)
        if not any(name.startswith("obstacles.") for name in camera.parameters):
            if source.get("robot") not in PRESETS or {"tip", "base", "mobile", "home"} & source.keys():
                raise SettingError(
                    f"the camera has a scene for each preset as it comes ({', '.join(PRESETS)}). "
                    f"For another robot, give {_CAMERA} its `obstacles` in a parameter file"
                )
            scene = ParameterFile(share_folder() / "config" / f"camera_{source['robot']}.yaml").of(camera.node)
            camera, self._tour = camera._replace(parameters=scene | camera.parameters), f"camera_{source['robot']}"
        for servo, robot in self._arms:
            servo.parameters.setdefault("cameras", [robot.base])
        points = {"~/points": f"{camera.node}/points"}
        self._arms = [(servo._replace(remappings={**servo.remappings, **points}), robot) for servo, robot in self._arms]
        return camera

    def _one_of_two(self, side: str, both: Robot, given: Parameters, defaults: Parameters) -> tuple[Program, Robot]:
        own = {name: value for name, value in given.items() if name not in ("home", "joints")}
        own["tip"] = [_DUAL_ARM[side]]
        home = dict(zip(both.joint_names, both.home.tolist(), strict=True))
        own["home"] = [home[name] for name in _load(own).joint_names]
        servo = program("dls_servo", posixpath.join(self._namespace, side), self._file, own, defaults, is_main=True)
        return servo._replace(remappings=self._common("joint_states")), _load(own)

    def _common(self, *topics: str) -> dict[str, str]:
        return {topic: posixpath.join(self._namespace, topic) for topic in topics}

    def core(self) -> list[Program]:
        return [self._sim, *self._cameras, *(each for servo, _ in self._arms for each in guarded(servo, self._file))]

    def planners(self, folder: str | os.PathLike[str]) -> list[Program]:
        """Waypoints that have to be generated are written to `folder`."""
        planners = []
        for servo, robot in self._arms:
            preset = servo.parameters.get("robot")
            path = str(share_folder() / "config" / f"waypoints_{self._tour or preset}.yaml")
            is_as_it_comes = preset in PRESETS and not {"tip", "base", "mobile"} & servo.parameters.keys()
            if not (self._tour or (is_as_it_comes and os.path.exists(path))):
                path = write_yaml(tour(robot), "waypoints_", folder)
            defaults = {"waypoints": path, "repeat": True, "resumable": True}
            planner = program("dls_planner", servo.namespace, self._file, {}, defaults)
            planners.append(planner._replace(remappings=self._common(OPERATOR_ACTIVE, START_TOUR, TOUR_RUNNING)))
        return planners

    def picker(self) -> list[Program]:
        return [Program("dls_pick", self._namespace, {})]

    def toucher(self) -> list[Program]:
        return [Program("dls_touch", self._namespace, {})]

    def viewer(self, given: Parameters) -> Program:
        defaults = {"servo": self.servos, "commanding": True, "is_demo": True}
        if self._cameras:
            defaults["backdrop"] = f"{self._cameras[0].node}/scene"
        return program("dls_viewer", self._namespace, self._file, given, defaults)
