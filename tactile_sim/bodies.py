"""What the MuJoCo worlds share. MuJoCo's quaternions begin with w, and ours end with it."""

from typing import Any

import mujoco
import numpy as np

from tactile_core.arrays import Array
from tactile_core.geometry import Pose


def wxyz(pose: Pose) -> Array:
    """Its quaternion, for MuJoCo."""
    return pose.quaternion[[3, 0, 1, 2]]


def placement(pose: Pose) -> dict[str, Any]:
    """The keywords that put a body or a site there."""
    return {"pos": pose.position_m, "quat": wxyz(pose)}


def pose_of(position_m: Array, turn_wxyz: Array) -> Pose:
    """A copy of MuJoCo's own values."""
    return Pose(position_m.copy(), turn_wxyz[[1, 2, 3, 0]])


def site_pose(data: mujoco.MjData, name: str) -> Pose:
    """A site in the world, which is `base_link`."""
    site, turn_wxyz = data.site(name), np.empty(4)
    mujoco.mju_mat2Quat(turn_wxyz, site.xmat)
    return pose_of(site.xpos, turn_wxyz)


def add_hull(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str, points_m: Array, **more: object
) -> None:
    """A convex geom."""
    spec.add_mesh(name=name, uservert=points_m.ravel(), maxhullvert=56)
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **more)


def park(model: mujoco.MjModel, data: mujoco.MjData, body: int, slot: int) -> None:
    """Let a free body float far away, where it touches nothing and costs the solver nothing."""
    joint = data.joint(model.body_jntadr[body])
    joint.qpos[:3], joint.qvel[:] = (5 + slot, 5, 5), 0
    model.body_gravcomp[body] = 1
