"""A tool's weight from a bag in which it rests in several orientations."""

from pathlib import Path
from typing import Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.calibrations import calibration_path, check_free, save_calibration
from tactile_core.errors import TactileError
from tactile_core.transforms import TransformTree
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.wrenches import bag_wrenches
from tactile_perception.wrench.payload import GRAVITY_M_S2, Payload
from tactile_tools.evaluation.wrenches import WrenchPart
from tactile_tools.training.job import groups_in_turn

_STILL_M_S2 = 0.05  # change of gravity in the sensor's frame: a third of a degree
_REST_S, _SAMPLE_EVERY_S = 0.5, 0.009
_MIN_POSES = 4
_MAX_MISS_N = 1.0  # and a tenth of the weight


def _rests(recording: Path, topic: str, gravity_frame: str) -> tuple[Array, Array]:
    """Mean gravity and wrench of each stretch in which the sensor did not turn."""
    bag, tree, losses = Bag(recording), TransformTree(), Losses()
    if not (topic := WrenchPart.topic_in(bag, {"wrench_topic": topic}, losses)):
        raise TactileError(
            " ".join([*losses.summary(), "Name a WrenchStamped topic with --wrench."])
        )
    runs: list[list[Array]] = []
    for stamp_s, wrench, frame_id in bag_wrenches(bag, topic, tree, losses):
        if runs and 0 <= stamp_s - runs[-1][-1][0] < _SAMPLE_EVERY_S:
            continue
        with losses.counting("A wrench has no pose"):
            gravity = GRAVITY_M_S2 @ tree.lookup(gravity_frame, frame_id, stamp_s).rotation
            if not runs or np.linalg.norm(gravity - runs[-1][0][1:4]) > _STILL_M_S2:
                runs.append([])
            runs[-1].append(np.array([stamp_s, *gravity, *wrench]))
    # The first half of a rest still swings.
    rests = [
        np.median(run[len(run) // 2 :], 0) for run in runs if run[-1][0] - run[0][0] >= _REST_S
    ]
    if len(rests) < _MIN_POSES:
        advice = f"Hold the tool still for a second in each of {_MIN_POSES} or more orientations."
        raise TactileError(" ".join([f"Found {len(rests)} poses.", advice, *losses.summary()]))
    return np.array(rests)[:, 1:4], np.array(rests)[:, 4:]


def calibrate_payload(
    recording: Path,
    name: str,
    topic: str = "",
    gravity_frame: str = "base_link",
    folder: str = "",
    overwrite: bool = False,
) -> dict[str, Any]:
    """Fit mass, centre and offset, and report the error on poses that the fit did not see."""
    check_free(path := calibration_path(folder, name, "payload"), overwrite)
    gravities, wrenches = _rests(recording, topic, gravity_frame)
    payload, misses = Payload.fit(gravities, wrenches), []
    for train, test in groups_in_turn(np.arange(len(wrenches)), 10):
        without = Payload.fit(gravities[train], wrenches[train])
        misses += [without.wrench(gravities[row]) - wrenches[row] for row in test]
    force_n, torque_nm = np.sqrt(np.square(misses).reshape(-1, 2, 3).sum(2).mean(0)).tolist()
    if force_n > _MAX_MISS_N + 0.1 * abs(payload.mass_kg * GRAVITY_M_S2[2]):
        raise TactileError(
            f"A weight explains these wrenches only to {force_n:.1f} N. Check that the tool "
            "touched "
            "nothing, and that TF has the sensor's true axes."
        )
    scores = {
        "poses": len(wrenches),
        "mass_kg": payload.mass_kg,
        "centre_m": (payload.moment_kg_m / (payload.mass_kg or 1)).round(5).tolist(),
        "held_out_rms_n": round(force_n, 4),
        "held_out_rms_nm": round(torque_nm, 5),
    }
    save_calibration(path, name, "payload", scores | vars(payload))
    return scores | {"file": str(path)}
