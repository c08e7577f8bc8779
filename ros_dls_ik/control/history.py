"""Reads the kernel's history of the joints."""

import numpy as np

from ..kernel.estimate.history import ENTRIES, SPACING, History
from ..model.poses import Matrix


def shown_lately(history: History, seconds: float) -> Matrix:
    """The travel that the joint states showed in the last so many s."""
    entries, count, since = history.shown_entries, history.count, history.since
    if seconds <= since:
        return (history.shown - entries[count % ENTRIES]) * (seconds / since if since else 0.0)
    back, share = divmod((seconds - since) / SPACING, 1.0)
    later, earlier = entries[(count - int(back) - np.arange(2)) % ENTRIES]
    return history.shown - later + share * (later - earlier)
