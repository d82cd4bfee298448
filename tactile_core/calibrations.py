"""Calibration files: one JSON file per unit and kind, found by serial number."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tactile_core.errors import TactileError

FORMAT_VERSION = 1
_MAX_BYTES = 16 << 20
FOLDER_HELP = "Where calibrations are kept; by default `tactile_calibrations` in ROS's home folder."


def plain_serial(serial: str) -> str:
    """A serial without the case and the hyphen in which its spellings differ."""
    return re.sub(r"[\s-]", "", serial).upper()


def calibration_path(folder: str, serial: str, kind: str) -> Path:
    """Where this unit's calibration of this kind is, or would be."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "tactile_calibrations"
    return Path(folder or home).expanduser() / f"{quote(plain_serial(serial), safe='')}.{kind}.json"


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse to replace a calibration unasked."""
    if path.exists() and not overwrite:
        raise TactileError(f"{path} already exists. Add --overwrite to replace it.")


def save_calibration(path: Path, serial: str, kind: str, content: dict[str, Any]) -> None:
    """Write it whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    head = {"format_version": FORMAT_VERSION, "kind": kind, "serial": serial}
    draft = path.with_suffix(".part")
    draft.write_text(
        json.dumps(head | content, default=lambda array: array.tolist(), allow_nan=False)
    )
    draft.replace(path)


def load_calibration(folder: str, serial: str, kind: str) -> dict[str, Any] | None:
    """This unit's calibration, or None if it has none."""
    path = calibration_path(folder, serial, kind)
    if not serial or not path.is_file():
        return None
    remedy = f"Run `tactile calibrate {kind}` for this one."
    try:
        with path.open("rb") as stream:
            content: dict[str, Any] = json.loads(stream.read(_MAX_BYTES))
        newer = content["format_version"] > FORMAT_VERSION
        made_for = plain_serial(content["serial"]), content["kind"]
    except (OSError, KeyError, TypeError, ValueError):
        raise TactileError(f"{path} is damaged. {remedy}") from None
    if newer:
        raise TactileError(f"{path} is from a newer release. Upgrade tactile_manipulation.")
    if made_for != (plain_serial(serial), kind):
        raise TactileError(
            f"{path} is the {content['kind']} calibration of sensor {content['serial']}. {remedy}"
        )
    return content
