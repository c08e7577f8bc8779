"""The names of `damping.py`'s rules. Launch files read the settings without Numba, so this imports none."""

METHODS = ("adaptive", "fixed", "truncated", "pinv", "jparse")
ADAPTIVE, FIXED, TRUNCATED, PINV, JPARSE = range(len(METHODS))
