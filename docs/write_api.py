"""Prints `api.md` from the signatures and docstrings of the public names. Run by `make docs`."""

import dataclasses
import enum
import inspect
import re

import ros_dls_ik
from ros_dls_ik.client import ServoClient
from ros_dls_ik.control.batch.result import BatchResult
from ros_dls_ik.control.formula import DlsResult
from ros_dls_ik.control.ik import IkResult
from ros_dls_ik.control.result import StepResult, TipResult
from ros_dls_ik.control.route import Route
from ros_dls_ik.model.limits import Limits

INTRODUCTION = """# API reference

<!-- Written by `make docs`; change the docstrings, not this page. -->

Import these names from `ros_dls_ik`, and `ServoClient` from `ros_dls_ik.client`. Results, routes and limits are only
returned, and are not imported. Nothing else is public. [The library](library.md) has the units and conventions."""
GROUPS = {
    "The robot": "Robot Limits",
    "Servoing": "Servo Settings StepResult TipResult Status Route DlsError",
    "Many arms": "ServoBatch BatchResult",
    "Obstacles": "Box Sphere Capsule Cylinder Mesh Points Camera",
    "Without a servo": "solve_ik IkResult dls DlsResult",
    "With the node": "ServoClient Feedback",
}
RETURNED = (Limits, StepResult, TipResult, Route, BatchResult, IkResult, DlsResult)
NAMED = {name: getattr(ros_dls_ik, name) for name in ros_dls_ik.__all__}
NAMED |= {each.__name__: each for each in (*RETURNED, ServoClient)}
NOT_CALLED = {"Robot", "Settings", "Status", "DlsError", "Feedback", *(each.__name__ for each in RETURNED)}


def link(name):
    return f"[`{name}`](#{name.lower()})"


def prose(thing, owner):
    """Its docstring, with links for other names of this page and for pages of the manual."""
    text = re.sub(r"`docs/([\w-]+\.md)`", r"[\1](\1)", inspect.getdoc(thing))
    return re.sub(r"`(\w+)`", lambda found: link(found[1]) if found[1] in NAMED.keys() - {owner} else found[0], text)


def call(name, function):
    signature = inspect.signature(function)
    given = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    returned = getattr(signature.return_annotation, "__name__", "")
    return f"`{name}{inspect.Signature(given)}`" + (f" → {link(returned)}" if returned in NAMED else "")


def fields_of(cls):
    if issubclass(cls, enum.Enum):
        return list(cls.__members__)
    if dataclasses.is_dataclass(cls) and cls is not ros_dls_ik.Settings:
        return [field.name for field in dataclasses.fields(cls)]
    return getattr(cls, "_fields", ())


def members(cls):
    """A heading for each of its own methods, and one table of its properties."""
    own = [name for name in vars(cls) if not name.startswith("_")]
    properties = [name for name in own if isinstance(getattr(cls, name), property)]
    if properties:
        texts = (" ".join(prose(getattr(cls, name), cls.__name__).split()) for name in properties)
        rows = (f"| `{name}` | {text} |" for name, text in zip(properties, texts, strict=True))
        yield "\n".join(["| Attribute | Meaning |", "|---|---|", *rows])
    for name in own:
        if inspect.isroutine(method := getattr(cls, name)):
            yield from (f"#### {cls.__name__}.{name}", call(name, method), prose(method, cls.__name__))


def entry(name):
    thing = NAMED[name]
    yield f"### {name}"
    if name not in NOT_CALLED:
        yield call(name, thing)
    yield prose(thing, name)
    if name in NOT_CALLED and (fields := fields_of(thing)):
        yield f"Members: {', '.join(f'`{field}`' for field in fields)}."
    if inspect.isclass(thing):
        yield from members(thing)


def page():
    contents = (f"| {title} | {', '.join(map(link, names.split()))} |" for title, names in GROUPS.items())
    parts = [INTRODUCTION, "\n".join(["| For | Names |", "|---|---|", *contents])]
    for title, names in GROUPS.items():
        parts += [f"## {title}", *(part for name in names.split() for part in entry(name))]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
