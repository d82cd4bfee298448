"""The arguments of `tactile calibrate`."""

import argparse
from pathlib import Path
from typing import Any

from tactile_core.calibrations import FOLDER_HELP
from tactile_tools.arguments import Arguments, Commands, bounded


def _gel(args: Arguments) -> Any:
    from tactile_tools.calibration import gel

    unit = gel.Unit(
        args.serial,
        args.input,
        args.profile,
        args.reference,
        args.topic,
        args.calibration_dir,
        args.overwrite,
    )
    if "ball_diameter_mm" in args:
        return gel.calibrate_depth(unit, args.ball_diameter_mm / 1e3)
    return gel.calibrate_force(unit, args.wrench)


def _payload(args: Arguments) -> Any:
    from tactile_tools.calibration.payload import calibrate_payload

    return calibrate_payload(
        args.input, args.name, args.wrench, args.gravity_frame, args.calibration_dir, args.overwrite
    )


def _unit_options(parser: argparse.ArgumentParser, recording: str) -> None:
    parser.add_argument("input", type=Path, help=recording)
    parser.add_argument("--calibration-dir", default="", metavar="DIR", help=FOLDER_HELP)
    parser.add_argument("--overwrite", action="store_true", help="replace its earlier calibration")


def add_calibrate(commands: Commands) -> None:
    """Add the subcommand."""
    kinds = Commands(commands.add("calibrate", None, "fit one unit's calibration"), "kind")
    depth = kinds.add("depth", _gel, "gel shape, from presses of a ball")
    _unit_options(depth, "a folder of images, a video or a bag of presses in different places")
    depth.add_argument(
        "--ball-diameter-mm", type=bounded(float, 0.5, 100), required=True, metavar="MM"
    )
    force = kinds.add("force", _gel, "force, from presses measured by a force/torque sensor")
    _unit_options(force, "a bag of gel frames and a WrenchStamped topic")
    payload = kinds.add("payload", _payload, "a tool's weight, from rests in several orientations")
    _unit_options(payload, "a bag of a raw WrenchStamped topic and TF")
    payload.add_argument(
        "--name", required=True, help="what the wrench node's `payload` will call it"
    )
    payload.add_argument("--gravity-frame", default="base_link", help="a frame whose z points up")
    for parser in (force, payload):
        parser.add_argument("--wrench", default="", help="the wrench topic, if there are several")
    for parser in (depth, force):
        parser.add_argument("--serial", required=True, help="the unit's serial number")
        parser.add_argument(
            "--profile", required=True, help="the sensor's profile, which gives the scale"
        )
        parser.add_argument("--reference", type=Path, help="an image of the untouched gel")
        parser.add_argument("--topic", default="", help="the image topic, if there are several")
