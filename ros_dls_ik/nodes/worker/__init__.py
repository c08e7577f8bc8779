"""The servo's worker: a process for slow work, which in a thread would hold Python's lock against the tick."""
