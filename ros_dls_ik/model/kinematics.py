"""Pinocchio's model of a description, and the same tree flattened for compiled code."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from .description import MOVABLE, Description
from .poses import Matrix


class Node(NamedTuple):
    """A movable joint as seen from the base, turning about or sliding along its z axis."""

    parent: int
    source: int
    slides: bool
    multiplier: float
    offset: float
    node_in_parent: Matrix


def _skeleton(description: Description, link_ids: dict[str, str]) -> str:
    """The kinematics alone, with one coordinate a joint: limits, mimics and shapes are read elsewhere."""
    parts = [f'<link name="{link}"/>' for link in link_ids.values()]
    for index, joint in enumerate(description.joints.values()):
        kind = {"continuous": "revolute", "floating": "fixed", "planar": "fixed"}.get(joint.type, joint.type)
        xyz, rpy, axis = (" ".join(map(repr, values)) for values in (joint.xyz, joint.rpy, joint.axis))
        parts.append(
            f'<joint name="j{index}" type="{kind}"><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            f'<parent link="{link_ids[joint.parent]}"/><child link="{link_ids[joint.child]}"/>'
            '<limit lower="-1" upper="1" effort="1" velocity="1"/></joint>'
        )
    return f'<robot name="skeleton">{"".join(parts)}</robot>'


def z_onto(axis: Sequence[float]) -> Matrix:
    z = np.array(axis)
    x = np.cross(np.eye(3)[np.argmin(np.abs(z))], z)
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = np.column_stack([x, np.cross(z, x), z])
    return pose


class Kinematics:
    """Poses and Jacobians relative to `base`.

    `sources` are all independent joints, the chain's first. Pinocchio's own mimic support fails on common
    grippers, so followers are free joints in its model, driven through a coupling matrix.
    """

    def __init__(self, description: Description, base: str, tips: Sequence[str], chain: Sequence[str]) -> None:
        link_ids = {link: f"l{index}" for index, link in enumerate(description.links)}
        self._model = model = pin.buildModelFromXML(_skeleton(description, link_ids))
        self._data, self._lock = model.createData(), threading.Lock()
        self._frames = {link: model.getFrameId(name, pin.BODY) for link, name in link_ids.items()}
        self._description, self._base, self._tips, self._count = description, base, tips, len(chain)
        self._joints = {
            model.getJointId(f"j{index}"): joint
            for index, joint in enumerate(description.joints.values())
            if joint.type in MOVABLE
        }
        self.sources = tuple(dict.fromkeys([*chain, *(c.leader for c in description.couplings.values())]))
        self.source_index = {name: index for index, name in enumerate(self.sources)}
        ranges = [description.joints[name].limits for name in self.sources]
        # Where joints are taken to be until someone reports them.
        self.neutral = np.array([min(max(0.0, r.get("lower", 0.0)), max(r.get("upper", 0.0), -1e9)) for r in ranges])
        self._coupling, self._offset = np.zeros((model.nq, len(self.sources))), np.zeros(model.nq)
        for index, joint in self._joints.items():
            leader, multiplier, offset = description.couplings[joint.name]
            self._coupling[model.idx_qs[index], self.source_index[leader]] = multiplier
            self._offset[model.idx_qs[index]] = offset
        self.nodes, self.chain_nodes, self.attachments = self._flatten(tips)
        # Links behind a floating or planar joint, whose place no joint state can tell.
        loose = any(joint.type in ("floating", "planar") for joint in description.joints.values())
        self.unplaced = {
            link: [joint.name for joint in description.path(base, link) if joint.type in ("floating", "planar")]
            for link in (description.links if loose else ())
        }

    def __reduce__(self) -> tuple[type, tuple]:
        """A lock cannot be pickled, and Pinocchio's data is far larger than what it is built from."""
        return Kinematics, (self._description, self._base, self._tips, self.sources[: self._count])

    def _configuration(self, positions: Matrix) -> Matrix:
        return self._coupling @ np.concatenate([positions, self.neutral[len(positions) :]]) + self._offset

    def poses(self, positions: Matrix, links: Sequence[str]) -> list[Matrix]:
        """Links in the base, for the first `len(positions)` sources."""
        with self._lock:
            pin.framesForwardKinematics(self._model, self._data, self._configuration(positions))
            placements = self._data.oMf
            base = placements[self._frames[self._base]]
            return [base.actInv(placements[self._frames[link]]).homogeneous for link in links]

    def jacobian(self, q: Matrix, link: str) -> Matrix:
        with self._lock:
            model, data = self._model, self._data
            pin.computeJointJacobians(model, data, self._configuration(q))
            frames = (self._frames[link], self._frames[self._base])
            tip, base = (pin.updateFramePlacement(model, data, frame) for frame in frames)
            moving, carrying = (
                pin.getFrameJacobian(model, data, frame, pin.LOCAL_WORLD_ALIGNED).reshape(6, -1) for frame in frames
            )
            relative = moving - carrying
            relative[:3] += pin.skew(tip.translation - base.translation) @ carrying[3:]
            in_base = np.vstack([base.rotation.T @ relative[:3], base.rotation.T @ relative[3:]])
        return in_base @ self._coupling[:, : self._count]

    def _flatten(self, tips: Sequence[str]) -> tuple[list[Node], int, dict[str, tuple[int, Matrix]]]:
        """Hang the tree from the base, which may mean walking joints backwards. The chain's nodes come first."""
        model, description = self._model, self._description
        base = model.frames[self._frames[self._base]]
        bodies = {base.parentJoint: (0, base.placement.inverse().homogeneous)}  # node, and body in node
        nodes = [Node(0, 0, False, 0.0, 0.0, np.eye(4))]
        index_of = {joint.name: index for index, joint in self._joints.items()}

        def reach(link: str) -> None:
            for joint in description.path(self._base, link):
                child = index_of.get(joint.name)
                if child is None or (child in bodies and model.parents[child] in bodies):
                    continue
                turn, placement = z_onto(joint.axis), model.jointPlacements[child].homogeneous
                if child in bodies:
                    known, new, sign = child, model.parents[child], -1.0
                    before, after = turn, np.linalg.inv(placement @ turn)
                else:
                    known, new, sign = model.parents[child], child, 1.0
                    before, after = placement @ turn, turn.T
                leader, gear, offset = description.couplings[joint.name]
                parent, body_in_node = bodies[known]
                source, slides = self.source_index[leader], joint.type == "prismatic"
                bodies[new] = (len(nodes), after)
                nodes.append(Node(parent, source, slides, sign * gear, sign * offset, body_in_node @ before))

        for tip in tips:
            reach(tip)
        chain_nodes = len(nodes)
        attachments = {}
        for link, frame_id in self._frames.items():
            frame = model.frames[frame_id]
            if frame.parentJoint not in bodies:
                reach(link)
            node, body_in_node = bodies[frame.parentJoint]
            attachments[link] = (node, body_in_node @ frame.placement.homogeneous)
        return nodes, chain_nodes, attachments

    def sources_moving(self, link: str) -> set[int]:
        """Indices of the sources that move a link relative to the base."""
        node, found = self.attachments[link][0], set()
        while node > 0:
            found.add(self.nodes[node].source)
            node = self.nodes[node].parent
        return found

    def link_on(self, node: int) -> str:
        """The first link that a node carries."""
        return next(link for link, (carrier, _) in self.attachments.items() if carrier == node)
