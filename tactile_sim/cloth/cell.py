"""A messy bed, a free-flying gripper and a camera."""

import numpy as np

from tactile_core.arrays import Array
from tactile_sim.cloth.views import capture, random_view
from tactile_sim.cloth.world import BED_M, messy_bed
from tactile_sim.objects.shapes import block, hull
from tactile_sim.raster import coloured, render

BED_PARAMETER_M = (-BED_M[0] / 2, BED_M[0] / 2, -BED_M[1] / 2, BED_M[1] / 2, 0.0)
STROKE_M = 0.08
_HOME_M = (0.55, 0.0, 0.3)
_FINGER_M_S = 0.25
_CLOSED_M = 0.01
_COLOURS = np.array([(235, 230, 220), (70, 120, 220), (90, 90, 95)])


class BedCell:
    """The gripper is a point that pinches whatever cloth is within reach as it closes."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([2, seed])
        self.world = messy_bed(self._rng)
        self.view = random_view(self._rng, BED_M, (640, 480))
        self.tool_m = np.array(_HOME_M)
        self.gap_m = self._goal_m = STROKE_M

    def command_gripper(self, gap_m: float, effort_n: float) -> None:
        """Move the fingers."""
        self._goal_m = min(max(gap_m, 0), STROKE_M)

    def step(self, velocity_m_s: Array, duration_s: float) -> None:
        """Move the tool, and run the cloth."""
        was_open, reach_m = self.gap_m > _CLOSED_M, _FINGER_M_S * duration_s
        self.gap_m += min(max(self._goal_m - self.gap_m, -reach_m), reach_m)
        if self.gap_m > _CLOSED_M:
            self.world.release()
        elif was_open:
            self.world.pinch(self.tool_m)
        self.tool_m = self.tool_m + velocity_m_s * duration_s
        self.world.carry(self.tool_m, duration_s)

    def depth_m(self) -> Array:
        """With the sensor's noise. The gripper does not show in it."""
        return capture(self.world.sheet.smoothed(), self.view, self._rng)[0]

    def photograph(self, size_px: tuple[int, int] = (640, 480)) -> Array:
        """Uint8 RGB."""
        finger_m = hull(block((0.02, 0.01 + self.gap_m, 0.08), self.tool_m + (0, 0, 0.04)))
        lens = self.view.lens.resized(self.view.size_px, size_px)
        bodies_m = [self.view.room_m, self.world.sheet.smoothed().triangles_m(), finger_m]
        return coloured(*render(bodies_m, self.view.pose, lens, size_px), lens, _COLOURS)
