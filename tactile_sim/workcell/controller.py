"""Operational-space impedance control, fed by twists or by poses."""

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose
from tactile_sim.workcell.robot import HOME_RAD, TORQUE_LIMITS_NM

TWIST_TIMEOUT_S = 0.1  # as MoveIt Servo's
_STIFFNESS = np.repeat([3000.0, 60.0], 3)  # N/m, then N m/rad
_POSTURE_RATE_RAD_S = 5.0
_MAX_LEAD = (0.03, 0.2)  # m and rad; a blocked arm must not wind its set point up
_REACH_TARGET_S = 0.05
_ARM = slice(0, 7)


def site_pose(data: mujoco.MjData, name: str) -> Pose:
    """A site in the world, which is `base_link`."""
    site, quaternion = data.site(name), np.empty(4)
    mujoco.mju_mat2Quat(quaternion, site.xmat)
    return Pose(site.xpos.copy(), quaternion[[1, 2, 3, 0]])


class ImpedanceController:
    """Interpolates commands into a set point, and pulls the tool to it like a damped spring."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data, self._tool = model, data, model.site("tool0").id
        self._set_point = site_pose(data, "tool0")
        self._twist, self._until_s = np.zeros(6), 0.0
        self._jacobian, self._mobility = np.zeros((6, model.nv)), np.zeros((6, model.nv))

    def command_twist(self, twist: Array) -> None:
        """Move at this twist in the base frame, until it times out."""
        self._twist, self._until_s = twist, self._data.time + TWIST_TIMEOUT_S

    def command_pose(self, target: Pose) -> None:
        """Glide to this pose and stay."""
        self._twist = np.concatenate(self._set_point.motion_to(target)) / _REACH_TARGET_S
        self._until_s = self._data.time + _REACH_TARGET_S

    def torques_nm(self, step_s: float) -> Array:
        """Advance the set point by `step_s`, and return the seven joint torques."""
        model, data, tool = self._model, self._data, site_pose(self._data, "tool0")
        twist = self._twist * min(max((self._until_s - data.time) / step_s, 0), 1)
        if twist.any():
            self._set_point = self._set_point.moved(twist[:3] * step_s, twist[3:] * step_s).within(
                tool, *_MAX_LEAD
            )
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], self._tool)
        mujoco.mj_solveM(model, data, self._mobility, self._jacobian)
        jacobian, mobility, speeds = (
            self._jacobian[:, _ARM],
            self._mobility[:, _ARM],
            data.qvel[_ARM],
        )
        # The tool's apparent inertia, kept finite at a singularity, and its root for the damping.
        compliances, axes = np.linalg.eigh(mobility @ jacobian.T)
        inertias = 1 / np.maximum(compliances, 1e-2)
        half = (axes * np.sqrt(inertias)) @ axes.T * np.sqrt(_STIFFNESS)
        error = np.concatenate(tool.motion_to(self._set_point))
        wrench = _STIFFNESS * error + (half + half.T) @ (twist - jacobian @ speeds)
        # The elbow drifts home, by torques that do not move the tool.
        posture = _POSTURE_RATE_RAD_S * ((HOME_RAD - data.qpos[_ARM]) - 0.4 * speeds)
        wrench -= axes @ (inertias * (axes.T @ (mobility @ posture)))
        torques_nm = jacobian.T @ wrench + posture + data.qfrc_bias[_ARM]
        return np.asarray(np.clip(torques_nm, np.negative(TORQUE_LIMITS_NM), TORQUE_LIMITS_NM))
