"""The URDF of an MJCF."""

from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from ..notes import Notes
from .constraints import bound_tendons, loops, tie_joints
from .document import Document, vector
from .tree import Tree


def _home(document: Document, tree: Tree) -> dict[str, float]:
    """From the keyframe of that name. As in MuJoCo, joints beyond the end of its qpos are at their `ref`."""
    key = document.root.find("keyframe/key[@name='home'][@qpos]")
    if key is None:
        return {}
    qpos = dict(enumerate(vector(key, "qpos", (0.0,) * len(key.attrib["qpos"].split()))))
    return {name: qpos.get(tree.addresses[name], reference) for name, reference in tree.references.items()}


def translate(root: Element, origin: str, folder: Path | None) -> tuple[str, str]:
    """The URDF; and the MJCF as one text, in which every file has its full path."""
    document, robot = Document(root, origin, folder), Element("robot", name=root.get("model", "robot"))
    tree = Tree(document, robot)
    excluded = [
        (tree.links.get(("body", pair.get("body1", "")), ""), tree.links.get(("body", pair.get("body2", "")), ""))
        for pair in root.iterfind("contact/exclude")
    ]
    Notes(
        doubts=tree.doubts,
        unread=[*tie_joints(document, tree), *loops(document, tree), *bound_tendons(document, tree)],
        excluded=excluded,
        sites=[link for (kind, _), link in tree.links.items() if kind == "site"],
        pivots=tree.pivots,
        home=_home(document, tree),
    ).write(robot)
    return tostring(robot, "unicode"), tostring(root, "unicode")
