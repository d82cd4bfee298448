"""Taxels messages in, result messages out: the same live and offline."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Image
from tactile_manipulation import msg

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.messages import copied_header, filled
from tactile_core.pads import PadProfile
from tactile_core.pairing import Pairer
from tactile_core.parameters import parameter
from tactile_core.stamps import seconds
from tactile_perception.pads.contact import PadAnalyser, PadResult, PadSettings
from tactile_perception.pads.tilt import FootTiltEstimator
from tactile_perception.touch.messages import contacts_message, touch_message

TOPICS = {"touch": msg.Touch, "contacts": msg.Contacts, "edge": msg.Edge, "pressure_map": Image}
_MAP_PX = 240


@dataclass(frozen=True)
class PadParameters(PadSettings):
    arrays: tuple[str, ...] = parameter(
        ("left", "right"),
        "The namespaces that have `taxels`. Two are taken as the left and the right foot.",
        item=str,
    )
    tilt_model: str = parameter(
        "", "A file from `tactile train foot-tilt`, or `simulated`. Without one there is no tilt."
    )
    max_skew_s: float = parameter(
        0.1, "Readings of the two feet further apart are not paired.", unit="s", limits=(0, 2)
    )


def pressure_map(profile: PadProfile, result: PadResult) -> Array:
    """Each pad from dark to bright by its load, faulty ones grey, with the contact's ellipse."""
    cell_px = max(_MAP_PX // max(profile.grid.shape), 2)
    colours = cv2.applyColorMap(
        (255 * np.sqrt(result.loads.clip(0, 1))).astype(np.uint8)[None], cv2.COLORMAP_INFERNO
    )[0, :, ::-1]
    colours[np.isin(profile.pads, list(result.faults))] = 128
    cells = np.full((*profile.grid.shape, 3), 40, np.uint8)
    cells[profile.grid >= 0] = colours
    picture = cells.repeat(cell_px, 0).repeat(cell_px, 1)
    for contact in result.contacts:
        centre = [round((at + 0.5) * cell_px) for at in contact.center_px]
        axes = [round(side * cell_px) for side in (contact.semi_major_px, contact.semi_minor_px)]
        cv2.ellipse(
            picture,
            centre,
            axes,
            math.degrees(contact.angle_rad),
            0,
            360,
            (0, 255, 160),
            1,
            cv2.LINE_AA,
        )
        cv2.circle(picture, centre, 4, (0, 255, 160), -1, cv2.LINE_AA)
    return picture


class PadStream:
    """Feed it each array's messages in the order of arrival."""

    def __init__(self, params: PadParameters) -> None:
        self._params, self._layouts = params, dict[str, tuple[Any, ...]]()
        self.analysers: dict[str, PadAnalyser] = {}
        self.results: dict[str, PadResult] = {}
        self.pairer = Pairer(params.arrays, params.max_skew_s) if len(params.arrays) == 2 else None
        if not params.arrays or (params.tilt_model and not self.pairer):
            raise TactileError("Name at least one array in `arrays`, and two for tilt.")
        self._tilt = FootTiltEstimator.load(params.tilt_model) if params.tilt_model else None

    def add(self, array: str, message: Any) -> list[tuple[str, Any]]:
        """The topics and messages that this reading completes, but for the pressure map."""
        layout = (
            len(message.values),
            message.columns,
            bytes(message.layout),
            message.pitch_m,
            message.full_scale,
        )
        if layout != self._layouts.get(array):
            self.analysers[array] = PadAnalyser(
                PadProfile.from_message(message), **self._params.values_of(PadSettings)
            )
            self._layouts[array] = layout
        values, stamp = np.asarray(message.values, float), copied_header(message.header)
        self.results[array] = result = self.analysers[array].process(values)
        own = (
            touch_message(result.touch, stamp),
            contacts_message(result.contacts, stamp),
            msg.Edge(header=stamp, direction=result.edge),
        )
        out = [(in_namespace(array, topic), sent) for topic, sent in zip(TOPICS, own, strict=False)]
        for left, right in (
            self.pairer.add(array, seconds(stamp.stamp), (stamp, values, result))
            if self.pairer
            else ()
        ):
            out.append(("feet", self._both(left, right)))
        return out

    def _both(self, *feet: tuple[Any, Array, PadResult]) -> Any:
        loads = [float(result.loads.sum()) * result.touch.touching for *_, result in feet]
        acceleration, leans_rad = np.full(3, math.nan), (math.nan, math.nan)
        if self._tilt:
            acceleration = self._tilt.step(np.concatenate([values for _, values, _ in feet]))
            leans_rad = self._tilt.roll_pitch_rad(acceleration)
        return msg.FootState(
            header=copied_header(feet[0][0], "imu"),
            left_share=loads[0] / sum(loads) if any(loads) else math.nan,
            acceleration=filled(Vector3, acceleration),
            roll_rad=leans_rad[0],
            pitch_rad=leans_rad[1],
        )

    def problems(self) -> list[str]:
        """Faulty pads, and zeroing that failed."""
        lines = [
            f"Channel {channel} of {array} is {fault}."
            for array, result in self.results.items()
            for channel, fault in result.faults.items()
        ]
        return lines + [
            f"{array}: {a.zero_problem}" for array, a in self.analysers.items() if a.zero_problem
        ]


def in_namespace(array: str, topic: str) -> str:
    """An array's topic. The array `.` is the node's own namespace."""
    return topic if array == "." else f"{array}/{topic}"
