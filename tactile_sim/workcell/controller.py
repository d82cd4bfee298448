"""Operational-space impedance control, fed by twists or by poses."""

import math

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose
from tactile_sim.bodies import pose_of, site_pose, wxyz
from tactile_sim.workcell.robot import HOME_RAD, TORQUE_LIMITS_NM

TWIST_TIMEOUT_S = 0.1  # as MoveIt Servo's
_STIFFNESS = np.repeat([3000.0, 60.0], 3)  # N/m, then N m/rad
_POSTURE_RATE_RAD_S = 5.0
_MAX_LEAD = (0.03, 0.2)  # m and rad; a blocked arm must not wind its set point up
_REACH_TARGET_S = 0.05
_WEIGH_EVERY_S = 0.03  # the inertia changes slowly
_HOME_RAD, _LIMITS_NM = np.array(HOME_RAD), np.array(TORQUE_LIMITS_NM, float)
_ARM = slice(0, 7)


class ImpedanceController:
    """Interpolates commands into a set point, and pulls the tool to it like a damped spring."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data, self._tool = model, data, model.site("tool0").id
        # The set point is kept in MuJoCo's own form, since this runs hundreds of times a second.
        self._set_point = site_pose(data, "tool0")
        self._twist, self._until_s, self._weighed_s = np.zeros(6), 0.0, -math.inf
        self._jacobian, self._mobility = np.zeros((6, model.nv)), np.zeros((6, model.nv))
        self._error, self._measured = np.zeros(6), np.zeros(4)

    def command_twist(self, twist: Array) -> None:
        """Move at this twist in the base frame, until it times out."""
        self._twist, self._until_s = twist, self._data.time + TWIST_TIMEOUT_S

    def command_pose(self, target: Pose) -> None:
        """Glide to this pose and stay."""
        self._twist = np.concatenate(self._set_point.motion_to(target)) / _REACH_TARGET_S
        self._until_s = self._data.time + _REACH_TARGET_S

    @property
    def _set_point(self) -> Pose:
        return pose_of(self._position_m, self._quaternion)

    @_set_point.setter
    def _set_point(self, pose: Pose) -> None:
        self._position_m, self._quaternion = pose.position_m, wxyz(pose)

    def torques_nm(self, step_s: float) -> Array:
        """Advance the set point by `step_s`, and return the seven joint torques."""
        data, error = self._data, self._error
        twist = self._twist * min(max((self._until_s - data.time) / step_s, 0), 1)
        if any(twist.tolist()[3:]):
            self._set_point = self._set_point.moved(twist[:3] * step_s, twist[3:] * step_s)
        else:
            self._position_m = self._position_m + twist[:3] * step_s
        self._measure_error()
        values = error.tolist()
        if math.hypot(*values[:3]) > _MAX_LEAD[0] or math.hypot(*values[3:]) > _MAX_LEAD[1]:
            self._set_point = self._set_point.within(site_pose(data, "tool0"), *_MAX_LEAD)
            self._measure_error()
        mujoco.mj_jacSite(self._model, data, self._jacobian[:3], self._jacobian[3:], self._tool)
        if data.time - self._weighed_s > _WEIGH_EVERY_S:
            self._weigh()
        jacobian, speeds = self._jacobian[:, _ARM], data.qvel[_ARM]
        # The elbow drifts home, by torques that do not move the tool.
        posture = _POSTURE_RATE_RAD_S * ((_HOME_RAD - data.qpos[_ARM]) - 0.4 * speeds)
        wrench = _STIFFNESS * error + self._damping @ (twist - jacobian @ speeds)
        torques_nm = (wrench - self._felt @ posture) @ jacobian + posture + data.qfrc_bias[_ARM]
        return np.asarray(np.minimum(np.maximum(torques_nm, -_LIMITS_NM), _LIMITS_NM))

    def _measure_error(self) -> None:
        axes = self._data.site_xmat[self._tool]
        self._error[:3] = self._position_m - self._data.site_xpos[self._tool]
        mujoco.mju_mat2Quat(self._measured, axes)
        mujoco.mju_subQuat(self._error[3:], self._quaternion, self._measured)
        self._error[3:] = axes.reshape(3, 3) @ self._error[3:]

    def _weigh(self) -> None:
        """The tool's apparent inertia, finite even at a singularity, and the damping."""
        mujoco.mj_solveM(self._model, self._data, self._mobility, self._jacobian)
        mobility = self._mobility[:, _ARM]
        compliances, axes = np.linalg.eigh(mobility @ self._jacobian[:, _ARM].T)
        inertias = 1 / np.maximum(compliances, 1e-2)
        half = (axes * np.sqrt(inertias)) @ axes.T * np.sqrt(_STIFFNESS)
        self._damping, self._felt = half + half.T, (axes * inertias) @ axes.T @ mobility
        self._weighed_s = self._data.time
