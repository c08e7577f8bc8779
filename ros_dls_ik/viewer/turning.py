"""Which turns the tips can make while they keep their places.

A target is always a whole pose. An arm with too few joints, such as a SCARA, has to turn its tool to move it, and
would be blocked by a target that keeps the old orientation.
"""

import numpy as np
import pinocchio as pin

from ..control.setup import locked_mask
from ..model.poses import Matrix
from .servo_input import ServoInput

_NONE = 1e-6  # a gain that counts as zero
_HARDLY = 1e-3  # of a turn
_SLACK = 0.3  # of the servo's tolerance: what is left alone, so that a target can come to rest


class Turning:
    def __init__(self, servo: ServoInput) -> None:
        self._servo = servo
        self._in_use = servo.controlled[:, :, None] * ~locked_mask(servo.robot, servo.settings.locked_joints)
        # Counted in general postures, so that an arm with enough joints gives up no turn at a singularity.
        samples = servo.robot.model.samples[1] * self._in_use
        self._moving, whole = (
            int(np.linalg.matrix_rank(rows.reshape(len(rows), -1, rows.shape[-1]), _NONE).max())
            for rows in (samples[:, :, :3], samples)
        )
        self._turns = whole - self._moving
        shares = np.abs([self._free_turns(sample) for sample in samples]).reshape(len(samples), len(self._in_use), -1)
        self.can_turn = np.median(shares.max(axis=2, initial=0.0), axis=0) > _HARDLY  # by tip

    def _free_turns(self, jacobians: Matrix) -> Matrix:
        """Orthonormal columns of three rows a tip."""
        moving, turning = np.concatenate(jacobians[:, :3]), np.concatenate(jacobians[:, 3:])
        in_place = np.linalg.svd(moving)[2][self._moving :].T
        return np.linalg.svd(turning @ in_place)[0][:, : self._turns]

    def follow_tips(self, poses: list[Matrix]) -> None:
        """Turn the poses, one a tip, as the tips have had to turn. What the arm can hold of them stays."""
        servo = self._servo
        if self._turns == servo.controlled[:, 3:].sum():
            return
        free = self._free_turns(self._in_use * [servo.tools.jacobian(servo.positions, tip) for tip in servo.robot.tips])
        present = [pose[:3, :3] for pose in servo.tip_poses()]
        errors = np.array([pin.log3(pose[:3, :3] @ now.T) for pose, now in zip(poses, present, strict=True)])
        held = (free @ (free.T @ errors.ravel())).reshape(-1, 3)
        if np.linalg.norm(errors - held) > _SLACK * servo.settings.orientation_tolerance:
            for pose, turn, now in zip(poses, held, present, strict=True):
                pose[:3, :3] = pin.exp3(turn) @ now
