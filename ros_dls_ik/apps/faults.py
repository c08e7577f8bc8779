"""What ends a sender's motion. The servo holds these until the sender lets go; only a person may then start again."""

from ..control.status import Status

FAULTS = (Status.NOT_FOLLOWING, Status.STALE_STATE, Status.BAD_INPUT, Status.UNPROTECTED)


def fault_in(status: Status) -> Status | None:
    """The gravest."""
    return next((fault for fault in FAULTS if fault in status), None)
