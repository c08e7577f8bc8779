"""ROS can carry neither a blank value nor an empty list. Their names travel in two groups, for the node to judge."""

from ..errors import brief

BLANK, EMPTY = "left_blank.", "left_empty."


def blank_refusal(name: str) -> str:
    return f"parameter {brief(name)} has a blank value; give it one, or delete it to get the default"
