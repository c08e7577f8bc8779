"""Finds a peer's best settings for each scenario, and then gives it the runs that every contestant gets."""

import functools
import json
import logging
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks import scenarios
from benchmarks.peers.base import Peer
from benchmarks.peers.directed import Drake, Placo
from benchmarks.peers.textbook import JParse, PlainDls
from benchmarks.peers.weighted import Mink, Oink, Pink
from benchmarks.scenarios import Figures

PEERS = {"Drake": Drake, "placo": Placo, "OInK": Oink, "pink": Pink, "mink": Mink}
PEERS |= {"Adaptive DLS": PlainDls, "J-PARSE": JParse}
_COARSE, _PERIOD = 0.005, 0.002  # s, of the trials and of the finals; the settings are per second
_TRIAL_SEED, _SEED = 100, 0
_ENOUGH_PROGRESS = 50  # %; standing still would keep any line
_SETTLED = 1.5  # s; likewise, crawling would overshoot nothing


class Contest(NamedTuple):
    trial: Callable[[Any], Figures]
    final: Callable[[Any], Figures]
    cost: Callable[[Figures], tuple[float, ...]]  # of a trial, after its broken limits; the first entry counts most


def _seeded(scenario: Callable[..., Figures], trials: int, runs: int) -> tuple[Callable, Callable]:
    trial = functools.partial(scenario, seed=_TRIAL_SEED, runs=trials, period=_COARSE)
    return trial, functools.partial(scenario, seed=_SEED, runs=runs, period=_PERIOD)


CONTESTS = {
    "Line": Contest(
        *_seeded(scenarios.line, 8, 40),
        lambda f: (min(f["progress out %"], f["progress back %"]) < _ENOUGH_PROGRESS, f["p95 mm"] + f["p95 deg"]),
    ),
    "Hold": Contest(*_seeded(scenarios.hold, 3, 10), lambda f: (-f["returned %"], f["worst shake rad/s^2"])),
    "Step": Contest(
        functools.partial(scenarios.step, period=_COARSE),
        functools.partial(scenarios.step, period=_PERIOD),
        lambda f: (max(f["settled s"], _SETTLED), max(f["overshoot mm"], 1.0), f["settled s"]),
    ),
    "Far targets": Contest(*_seeded(scenarios.far_targets, 24, 100), lambda f: (-f["reached %"],)),
    "Stream": Contest(*[functools.partial(scenarios.stream, rates=(1000,))] * 2, lambda f: (f["1000 Hz mm"],)),
}


def best_settings(peer: type[Peer], contest: Contest) -> dict[str, Any]:
    """Try each value of each setting in turn, keeping any that does better. Returns those that were changed."""

    def cost(settings: dict[str, Any]) -> tuple[float, ...]:
        figures = contest.trial(functools.partial(peer, **settings))
        return figures["broken"], *contest.cost(figures)

    best, least = {}, cost({})
    for name, values in peer.knobs.items():
        for value in values[1:]:
            if (tried := cost(best | {name: value})) < least:
                best, least = best | {name: value}, tried
    return best


def finals(laws: dict[str, Any]) -> Figures:
    """`laws` has one for each contest."""
    return {
        f"{name}: {key}": float(value) for name, law in laws.items() for key, value in CONTESTS[name].final(law).items()
    }


def compete(peer: type[Peer]) -> dict[str, Any]:
    settings = {name: best_settings(peer, contest) for name, contest in CONTESTS.items()}
    figures = finals({name: functools.partial(peer, **chosen) for name, chosen in settings.items()})
    if peer in (Drake, Placo):
        unramped = finals({"Line": functools.partial(peer, is_ramped=False, **settings["Line"])})
        figures |= {f"Line, any acceleration: {key}": unramped[f"Line: {key}"] for key in ("p95 mm", "broken")}
    return {"settings": settings, "figures": figures}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(json.dumps(compete(PEERS[sys.argv[1]])))
