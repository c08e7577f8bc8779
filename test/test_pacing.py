"""The pacer, on a clock of the test's own."""

import numpy as np
import pytest

from ros_dls_ik.nodes.servo.pacing import Pacer

pytestmark = pytest.mark.once


def ticks_for(arrivals, seconds=3.0, stall_at=np.inf):
    """When the ticks fall, and how long the newest joint state had waited at each."""
    now, pending, newest, ticks = 0.0, list(arrivals)[::-1], -np.inf, []

    def wait(timeout):
        nonlocal now
        now = max(now, min(now + timeout, pending[-1] if pending else np.inf)) + 1e-6
        return bool(pending) and pending[-1] <= now

    def take():
        nonlocal newest
        while pending and pending[-1] <= now:
            newest = pending.pop()
        return True

    pacer = Pacer(0.001, lambda: now)
    while now < seconds:
        ticks.append((pacer.wait(wait, take), newest))
        now += 0.05 if stall_at <= now < stall_at + 0.001 else 5e-5
    times, states = np.array(ticks).T
    return times, times - states


@pytest.mark.parametrize("phase", np.arange(0, 1, 0.125))
def test_it_locks_on_to_states_at_its_own_rate(phase):
    times, waits = ticks_for((np.arange(3100) + phase + np.random.default_rng(0).exponential(0.05, 3100)) * 1e-3)
    assert 2995 <= len(times) <= 3002 and np.median(waits[1000:]) < 1e-5


@pytest.mark.parametrize("rate", [0.1, 50, 250, 1013, 4000])
def test_it_keeps_its_rate_whatever_that_of_the_states(rate):
    """To follow a controller's clock, it may get a tick ahead, and one more in 2000."""
    times, _ = ticks_for(np.arange(0, 3.1, 1 / rate))
    assert 2990 <= len(times) <= 3004 and 0.39e-3 < np.diff(times).min() < np.diff(times).max() < 2.1e-3


def test_a_stall_is_not_caught_up():
    times, _ = ticks_for(np.arange(0, 3.1, 1e-3), stall_at=1.0)
    assert len(times) <= 2953


@pytest.mark.parametrize("drift", [-3e-4, -5e-5, 0.0, 5e-5, 3e-4])
@pytest.mark.parametrize("phase", [0.0, 0.3, 0.65, 0.9])
def test_each_cycle_of_a_controller_at_its_own_rate_gets_one_command(drift, phase):
    """None, and then two, would be a jolt for a controller that takes positions."""
    cycles = (np.arange(12100) * (1 + drift) + phase) * 1e-3
    delays = np.minimum(np.random.default_rng(1).exponential(0.08e-3, len(cycles)), 0.4e-3)
    times, _ = ticks_for(cycles + delays, 12.0)
    assert set(np.histogram(times + 1e-4, cycles[200:11900])[0]) == {1}
