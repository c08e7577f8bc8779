"""The messages of each pad's driver."""

# What the drivers send, independently of the mapping files: the axes at rest, the number of buttons, the dead-man,
# and for +x, +y, +z, +rx, +ry, +rz the axes (a) or button (b) that change.
LAYOUTS = {
    "game_controller": (
        [0, 0, 0, 0, 0, 0],
        21,
        9,
        [{"a1": 1}, {"a0": 1}, {"a5": -1}, {"b14": 1}, {"a3": 1}, {"a2": 1}],
    ),
    "xbox": ([0, 0, 1, 0, 0, 1, 0, 0], 11, 4, [{"a1": 1}, {"a0": 1}, {"a5": -1}, {"a6": -1}, {"a4": 1}, {"a3": 1}]),
    "spacemouse": ([0, 0, 0, 0, 0, 0], 2, 0, [{f"a{axis}": 1} for axis in range(6)]),
}


def state(mapping="game_controller", held=True, **changes):
    rest, count, dead_man, _ = LAYOUTS[mapping]
    values = {"a": [float(value) for value in rest], "b": [int(held and index == dead_man) for index in range(count)]}
    for key, value in changes.items():
        values[key[0]][int(key[1:])] = float(value) if key[0] == "a" else value
    return values["a"], values["b"]
