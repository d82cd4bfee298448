"""Depth from presses of a ball, and force from a bag that also has a wrench."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.calibrations import calibration_path, check_free, save_calibration
from tactile_core.errors import TactileError
from tactile_core.images import read_rgb
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.footage import Shot, image_files, open_footage
from tactile_drivers.recordings.wrenches import bag_wrenches, wrench_topics
from tactile_perception.gel_state.force import fit_force, force_terms
from tactile_perception.gel_state.shape import BallPress, ShapeEstimator, fit_weights, shape_error_m
from tactile_perception.touch.processor import TactileProcessor
from tactile_perception.touch.results import TactileResult
from tactile_tools.training.job import groups_in_turn

_MIN_PRESSES = 3
_MAX_PRESSES = 200
_ROUND = 0.7  # least ratio of a ball press's axes
_MAX_WRENCH_GAP_S = 0.1


@dataclass(frozen=True)
class Unit:
    """The sensor being calibrated, and its recording."""

    serial: str
    recording: Path
    profile: str = "generic"
    reference: Path | None = None
    topic: str = ""
    folder: str = ""
    overwrite: bool = False

    def processor(self) -> TactileProcessor:
        """With the given reference, or a folder's own reference or background image."""
        files = image_files(self.recording) if self.recording.is_dir() else []
        named = (
            file for file in files if file.stem.lower().startswith(("reference", "background"))
        )
        reference = self.reference or next(named, None)
        return TactileProcessor(self.profile, read_rgb(reference) if reference else None)

    def judged(self, processor: TactileProcessor) -> Iterator[tuple[Shot, TactileResult]]:
        """The frames that have a reference."""
        footage = open_footage(self.recording, [self.topic] if self.topic else [])
        if len(footage.streams) > 1:
            raise TactileError(
                f"Choose this sensor's frames with --topic: {', '.join(footage.streams)}."
            )
        for shot in footage:
            # Stills are unrelated presses, which a gap in time keeps apart.
            result = processor.process(
                shot.rgb, shot.index * 100.0 if shot.file_name else shot.stamp_s
            )
            if result.touch.has_reference:
                yield shot, result
        if processor.reference.fine is None:
            raise TactileError(
                "No steady frames without contact were found. Give one with --reference."
            )

    def path(self, kind: str) -> Path:
        """Where the calibration goes, once it is sure that this loses nothing."""
        if not self.serial.strip():
            raise TactileError(
                "Give the sensor's serial with --serial; `tactile devices` shows it."
            )
        check_free(path := calibration_path(self.folder, self.serial, kind), self.overwrite)
        return path

    def save(
        self, kind: str, processor: TactileProcessor, fitted: dict[str, Any], scores: dict[str, Any]
    ) -> dict[str, Any]:
        """Store the fit with what it is valid for, and return the scores."""
        grid, path = processor.analyser.grid, self.path(kind)
        view = {
            "grid_px": grid.size_px,
            "m_per_px": grid.m_per_px,
            "reference": processor.reference.fine_rgb,
        }
        save_calibration(path, self.serial, kind, {"scores": scores} | fitted | view)
        return scores | {"file": str(path)}


def _ball_presses(unit: Unit, processor: TactileProcessor, ball_radius_m: float) -> list[BallPress]:
    """The deepest frame of each press that is round, whole and no wider than the ball."""
    best: dict[int, BallPress] = {}
    number = 0
    for shot, result in unit.judged(processor):
        number += bool(shot.file_name) or not result.contacts
        for contact in result.contacts[:1]:
            (x, y), (height, width) = contact.center_px, shot.rgb.shape[:2]
            whole = min(x, y, width - x, height - y) > contact.semi_minor_px
            radius_m = math.sqrt(contact.area_m2 / math.pi)
            if (
                whole
                and contact.semi_minor_px > _ROUND * contact.semi_major_px
                and radius_m < 1.3 * ball_radius_m
            ):
                grid = processor.analyser.grid
                centre = (
                    np.array(contact.center_m) / grid.m_per_px + (np.array(grid.size_px) - 1) / 2
                )
                radius_px = radius_m / grid.m_per_px
                if radius_px > max(best[number].radius_px if number in best else 0, 3):
                    best[number] = BallPress(
                        *processor.analyser.shading(*processor.views),
                        (centre[0], centre[1]),
                        radius_px,
                    )
        if len(best) > _MAX_PRESSES:
            break
    return list(best.values())


def calibrate_depth(unit: Unit, ball_diameter_m: float) -> dict[str, Any]:
    """Fit the colour model, and report its error on presses that it did not fit."""
    unit.path("depth")
    processor, radius_m = unit.processor(), ball_diameter_m / 2
    presses = _ball_presses(unit, processor, radius_m)
    if len(presses) < _MIN_PRESSES:
        raise TactileError(
            f"Found {len(presses)} whole, round presses no wider than a "
            f"{ball_diameter_m * 1e3:g} mm ball; "
            f"{_MIN_PRESSES} are needed. Check the diameter and "
            "the profile's scale, or press in more places."
        )
    grid, errors_m = processor.analyser.grid, []
    for train, test in groups_in_turn(np.arange(len(presses))):
        estimator = ShapeEstimator(
            grid, fit_weights([presses[row] for row in train], grid, radius_m)
        )
        errors_m += [shape_error_m(estimator, presses[row], grid, radius_m) for row in test]
    scores = {"presses": len(presses), "held_out_shape_rms_m": float(f"{np.mean(errors_m):.3g}")}
    return unit.save("depth", processor, {"weights": fit_weights(presses, grid, radius_m)}, scores)


def _wrench(recording: Path, topic: str) -> tuple[Array, Array, str]:
    """Stamps, forces and frame of the bag's wrench topic."""
    bag = Bag(recording)
    chosen = wrench_topics(bag, topic)
    if len(chosen) != 1:
        raise TactileError(
            "Choose one WrenchStamped topic with --wrench. The bag has: "
            f"{', '.join(chosen) or 'none'}."
        )
    rows, frame_id = [], ""
    for reading in bag_wrenches(bag, chosen[0], TransformTree(), Losses()):
        rows.append((reading.stamp_s, *reading.wrench[:3].tolist()))
        frame_id = reading.frame_id
    if len(rows) < 2:
        raise TactileError(f"{chosen[0]} holds no usable wrench. Record again.")
    table = np.array(sorted(rows))
    return table[:, 0], table[:, 1:], frame_id


def calibrate_force(unit: Unit, wrench_topic: str = "") -> dict[str, Any]:
    """Fit force to the gel's look, and report its error on presses that it did not fit."""
    unit.path("force")
    stamps_s, wrench_n, frame_id = _wrench(unit.recording, wrench_topic)
    processor = unit.processor()
    idle_s, touched, press = [], [], 0
    for shot, result in unit.judged(processor):
        shear = processor.analyser.shear(*processor.views)
        after = int(np.searchsorted(stamps_s, shot.stamp_s))
        if (
            not 0 < after < len(stamps_s)
            or stamps_s[after] - stamps_s[after - 1] > _MAX_WRENCH_GAP_S
        ):
            continue
        if result.contacts:
            area_m2 = sum(contact.area_m2 for contact in result.contacts)
            touched.append(
                (
                    press,
                    shot.stamp_s,
                    force_terms(*processor.analyser.shading(*processor.views), area_m2, shear),
                )
            )
        else:
            idle_s.append(shot.stamp_s)
            press += 1
    count = len({row[0] for row in touched})
    if count < _MIN_PRESSES or not idle_s:
        raise TactileError(
            f"Found {count} presses with a wrench at their time; {_MIN_PRESSES} are needed, with "
            "pauses between. Check that both topics are stamped by the same clock."
        )
    presses, times_s, terms = (np.array(column) for column in zip(*touched, strict=True))
    idle_n, forces_n = (
        np.stack([np.interp(at_s, stamps_s, axis) for axis in wrench_n.T], 1)
        for at_s in (idle_s, times_s)
    )
    forces_n -= np.median(idle_n, 0)
    misses_n = np.zeros_like(forces_n)
    for train, test in groups_in_turn(presses):
        misses_n[test] = terms[test] @ fit_force(terms[train], forces_n[train]).T - forces_n[test]
    if np.square(misses_n).sum() > 0.5 * np.square(forces_n).sum():
        raise TactileError(
            "The gel's look does not predict this wrench. Check that it measures these presses."
        )
    scores = {
        "presses": count,
        "held_out_rms_n": np.sqrt(np.square(misses_n).mean(0)).round(3).tolist(),
        "largest_force_n": np.abs(forces_n).max(0).round(3).tolist(),
    }
    return unit.save(
        "force", processor, {"weights": fit_force(terms, forces_n), "frame_id": frame_id}, scores
    )
