"""Damaged copies of a YAML file, for property tests of its reader."""

import copy

import yaml
from hypothesis import strategies as st

from ros_dls_ik.model.yaml_files import read_yaml

_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.dates() | st.just(10**400)
_VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(_SCALARS, inner, max_size=2), max_leaves=4
)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def damaged(path):
    """Bytes: the file with a stretch overwritten, or with one value replaced, removed or given another key."""
    original, content = path.read_bytes(), read_yaml(path)

    @st.composite
    def in_bytes(draw):
        start = draw(st.integers(0, len(original)))
        return original[:start] + draw(st.binary(max_size=4)) + original[start + draw(st.integers(0, 40)) :]

    @st.composite
    def in_structure(draw):
        tree = copy.deepcopy(content)
        owner, key = draw(st.sampled_from(list(_places(tree))))
        change = draw(st.sampled_from(["replace", "replace", "remove", "rename"]))
        if change == "replace":
            owner[key] = draw(_VALUES)
        elif change == "rename" and isinstance(owner, dict):
            owner[draw(_SCALARS)] = owner.pop(key)
        else:
            del owner[key]
        return yaml.safe_dump(tree, sort_keys=False).encode()

    return in_bytes() | in_structure()
