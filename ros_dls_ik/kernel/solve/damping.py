"""The five rules that bound the gain near a singularity, and the bare formula built on them.

A direction of singular value sigma gets the gain sigma / (sigma^2 + lambda^2 + direction_cost). Sigma and lambda are
in m, as the Jacobian's angular rows are scaled by a length.
"""

import math
from typing import Annotated

from ..maths.linear import add, fill
from ..maths.svd import Svd, decompose
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .methods import ADAPTIVE, FIXED, JPARSE, TRUNCATED

RANK_CUTOFF = 1e-12
_JPARSE_RATIO = 0.1  # gamma of arXiv 2505.00306
_DROPPED = 1e30  # the cost that gives a direction no gain


@struct
class Rule(Struct):
    method: int
    damping: float  # lambda, or its maximum
    threshold: float


@kernel
def nearness(rule: Rule, sigma_min: float) -> float:
    """0 at the threshold and above, rising to 1 at a singularity."""
    return max(0.0, 1.0 - (sigma_min / rule.threshold) ** 2)


@kernel
def lambda_squared(rule: Rule, sigma_min: float) -> float:
    if rule.method == ADAPTIVE:
        return rule.damping**2 * nearness(rule, sigma_min)
    return rule.damping**2 if rule.method == FIXED else 0.0


@kernel
def direction_cost(rule: Rule, sigma: float, sigma_max: float) -> float:
    """What the rule adds to lambda squared in one direction, whose gain is sigma / (sigma^2 + the sum)."""
    if sigma < RANK_CUTOFF or (rule.method == TRUNCATED and sigma < rule.threshold):
        return _DROPPED
    if rule.method == JPARSE:
        return max(0.0, (_JPARSE_RATIO * sigma_max) ** 2 - sigma**2)
    return 0.0


@struct
class Formula(Struct):
    svd: Svd
    rule: Rule
    task: Annotated[Floats, "rows"]
    velocity: PerJoint
    sigma_min: float
    damping: float


def solve_formula(formula: Formula) -> None:
    """velocity = argmin |matrix velocity - task|^2 + lambda^2 |velocity|^2, or the rule's variant of it."""
    svd, rows = formula.svd, len(formula.task)
    svd.size = 0  # a cold start: the result must not depend on earlier calls
    decompose(svd, rows)
    rank = min(rows, len(formula.velocity))
    formula.sigma_min = svd.sigma[rank - 1]
    squared = lambda_squared(formula.rule, formula.sigma_min)
    formula.damping = math.sqrt(squared)
    fill(formula.velocity, 0.0)
    for k in range(rank):
        sigma, wanted = svd.sigma[k], 0.0
        for row in range(rows):
            wanted += svd.left[k, row] * formula.task[row]
        cost = squared + direction_cost(formula.rule, sigma, svd.sigma[0])
        if cost < _DROPPED:
            add(formula.velocity, wanted * sigma / (sigma**2 + cost), svd.right[k])
