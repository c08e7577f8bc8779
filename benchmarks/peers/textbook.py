"""Published damping rules, with a posture term and then speed, braking and acceleration limiters."""

import numpy as np

from benchmarks.peers.base import Peer

_LEEWAY = 1.3  # times a joint's braking speed, beyond which it brakes ahead of the others


class PlainDls(Peer):
    """Nakamura and Hanafusa's adaptive rule, with its greatest lambda at its threshold."""

    knobs = Peer.knobs | {"threshold": (0.05, 0.02, 0.1, 0.2), "posture_gain": (1.0, 0.0, 5.0)}

    def gains(self, sigma: np.ndarray) -> np.ndarray:
        return sigma / (sigma**2 + max(0.0, self.set.threshold**2 - sigma[-1] ** 2))

    def solve(self, q: np.ndarray) -> np.ndarray:
        (_, jacobian, twist), weights = self.linearise(q), np.repeat([1.0, self.set.turning], 3)
        left, sigma, right = np.linalg.svd(weights[:, None] * jacobian, full_matrices=False)
        posture = self.set.posture_gain * (self.rest - q)
        velocity = right.T @ (self.gains(sigma) * (left.T @ (weights * twist)) - right @ posture) + posture
        velocity /= max(1.0, np.abs(velocity / self.limits.velocity).max())
        (down, up), change = self.speed_bounds(q), self.limits.acceleration * self.period
        ramped = np.clip(self.ramp_to(np.clip(velocity, -down, up)), -_LEEWAY * down, _LEEWAY * up)
        return np.clip(ramped, self.out.velocity - change, self.out.velocity + change)


class JParse(PlainDls):
    """The gains of arXiv 2505.00306. Its gamma is the `threshold`."""

    knobs = PlainDls.knobs | {"threshold": (0.1, 0.03, 0.2)}

    def gains(self, sigma: np.ndarray) -> np.ndarray:
        return sigma / np.maximum(sigma, self.set.threshold * sigma[0]) ** 2
