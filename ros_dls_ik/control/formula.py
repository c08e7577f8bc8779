"""The public `dls`: the bare formula, with no robot and no limits."""

import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, SettingError, real_array, real_vector
from ..kernel.entries import entries
from ..kernel.solve.damping import Formula
from ..kernel.solve.methods import METHODS
from ..model.poses import Matrix
from ..spec import Spec

_METHOD = Spec(str, "", choices=METHODS)
_LENGTH = Spec(float, "", low=0.0, high=1e100)


class DlsResult(NamedTuple):
    """What `dls` found: qdot, J qdot, v - J qdot, the least singular value of J, and the lambda that was used."""

    velocity: Matrix
    achieved: Matrix
    residual: Matrix
    sigma_min: float
    damping: float

    def copy(self) -> "DlsResult":
        """The same, with arrays of its own."""
        return copy.deepcopy(self)


def dls(
    J: ArrayLike, v: ArrayLike, method: str = "adaptive", damping: float = 0.05, threshold: float = 0.05
) -> DlsResult:
    """Minimise |J qdot - v|^2 + lambda^2 |qdot|^2, for a matrix of any shape.

    `damping` is lambda (`fixed`) or its maximum (`adaptive`). `threshold` is the singular value below which
    `adaptive` damps and `truncated` drops a direction. Both have the units of J.
    """
    jacobian = real_array(J, "J")
    if jacobian.ndim != 2 or jacobian.size == 0:
        raise CommandError(f"J must be a matrix, got shape {jacobian.shape}")
    rows, joints = jacobian.shape
    task = real_vector(v, rows, "v, one for each row of J,")
    if max(np.abs(jacobian).max(), np.abs(task).max()) > 1e50:
        raise CommandError("J and v must be below 1e50")
    formula = Formula(rows=rows, joints=joints)
    rule = formula.rule
    rule.method = METHODS.index(_METHOD.check("method", method))
    rule.damping, rule.threshold = _LENGTH.check("damping", damping), _LENGTH.check("threshold", threshold)
    if threshold == 0 and method == "adaptive":
        raise SettingError("threshold must be above 0 for the adaptive method")
    formula.svd.matrix[...], formula.task[...] = jacobian, task
    entries().solve_formula(formula)
    achieved = jacobian @ formula.velocity
    return DlsResult(formula.velocity, achieved, task - achieved, formula.sigma_min, formula.damping)
