"""Gel images from MuJoCo's contacts."""

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from tactile_core.arrays import Array
from tactile_core.profiles import SensorProfile
from tactile_sim.gel.gripper import HERTZ_N_M15
from tactile_sim.gel.indenters import Indenter
from tactile_sim.gel.scripts import SHEAR_PER_DEPTH
from tactile_sim.gel.sensor import Load, SimulatedGel

_SIDE_PX, _M_PER_PX = 96, 2.5e-4
_MAX_DEPTH_M = 1.6e-3
_SHAPES = mujoco.mjtGeom
_GRAIN_M, _GRAIN_RAD_M = 4e-5, np.random.default_rng(0).normal(0, 1800, (7, 3)).astype(np.float32)
_NEAR_FACES = 40


def _distance_m(kind: int, size_m: Array, x: Array, y: Array, z: Array) -> Array:
    """From points in a primitive's own frame to its surface, nearly; negative inside."""
    if kind == _SHAPES.mjGEOM_SPHERE:
        return np.asarray(np.sqrt(x * x + y * y + z * z) - size_m[0])
    if kind == _SHAPES.mjGEOM_CYLINDER:
        return np.asarray(np.maximum(np.hypot(x, y) - size_m[0], np.abs(z) - size_m[1]))
    return np.asarray(
        np.maximum.reduce([np.abs(a) - half for a, half in zip((x, y, z), size_m, strict=True)])
    )


class Fingertip:
    """The touching body gives the shape, the normal force the depth, and friction the shear."""

    def __init__(
        self, model: mujoco.MjModel, side: str, profile: SensorProfile, markers: bool, seed: int
    ) -> None:
        self._model, self._side, self._pad = model, side, model.geom(f"{side}_pad").id
        self._gel = SimulatedGel(profile, markers, seed)
        self._faces: dict[int, Array] = {}
        axis_m = (np.arange(_SIDE_PX, dtype=np.float32) - (_SIDE_PX - 1) / 2) * _M_PER_PX
        self._plane_m = np.stack(np.meshgrid(axis_m, axis_m)).reshape(2, -1)

    def load(self, data: mujoco.MjData) -> Load | None:
        """What presses on the gel's face now."""
        site, contacts = data.site(f"{self._side}_gel"), data.contact
        axes, force_n, wrench, others = site.xmat.reshape(3, 3), np.zeros(3), np.zeros(6), set()
        for index in np.flatnonzero((contacts.geom == self._pad).any(1)):
            frame = contacts.frame[index].reshape(3, 3) @ axes
            if abs(frame[0, 2]) > 0.7:  # not the pad's edge, as on a table
                mujoco.mj_contactForce(self._model, data, index, wrench)
                ours_first = contacts.geom[index, 0] == self._pad
                force_n += wrench[:3] @ frame * (-1 if ours_first else 1)
                others.add(int(contacts.geom[index, int(ours_first)]))
        if force_n[2] > -0.02:
            return None
        heights_m = []
        for geom in others:
            turn = data.geom_xmat[geom].reshape(3, 3).T
            points_m = (
                turn @ axes[:, :2] @ self._plane_m
                + (turn @ (site.xpos - data.geom_xpos[geom]))[:, None]
            )
            heights_m.append(self._height_m(geom, points_m.astype(np.float32)))
        height_m = np.minimum.reduce(heights_m).astype(np.float32).reshape(_SIDE_PX, _SIDE_PX)
        depth_m = min(float(-force_n[2] / HERTZ_N_M15) ** (2 / 3), _MAX_DEPTH_M)
        x_m, y_m = (force_n[:2] / -force_n[2] * SHEAR_PER_DEPTH * depth_m).tolist()
        return Load(
            Indenter(height_m - height_m.min(), _M_PER_PX), depth_m, x_m, y_m, shear_m=(x_m, y_m)
        )

    def _height_m(self, geom: int, points_m: Array) -> Array:
        """Of a geom over these points of its own frame. Its grain is what shows it sliding."""
        model, grain_m = self._model, _GRAIN_M * np.sin(_GRAIN_RAD_M @ points_m).sum(0)
        if model.geom_type[geom] != _SHAPES.mjGEOM_MESH:
            return _distance_m(model.geom_type[geom], model.geom_size[geom], *points_m) + grain_m
        mesh = model.geom_dataid[geom]
        if mesh not in self._faces:
            corners_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            self._faces[mesh] = ConvexHull(corners_m).equations.astype(np.float32)
        faces = self._faces[mesh]
        near = faces[np.argsort(faces[:, :3] @ points_m.mean(1) + faces[:, 3])[-_NEAR_FACES:]]
        return np.asarray((near[:, :3] @ points_m + near[:, 3:]).max(0) + grain_m)

    def frame(self, data: mujoco.MjData) -> Array:
        """uint8 RGB."""
        return self._gel.frame(self.load(data))
