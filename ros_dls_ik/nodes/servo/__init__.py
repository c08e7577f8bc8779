"""`dls_servo`: commands and joint states in; joint commands, and what they achieve, out."""


def main() -> int:
    from .node import main  # launch files import `parameters`, on a Python that may have no Numba

    return main()
