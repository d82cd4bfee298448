"""A recording through the objects that the live nodes use, one kind of sensor after another."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from manipulation_policies.insertion.node import InsertionParameters
from manipulation_policies.tool_flow.node import ToolFlowParameters
from tactile_core.errors import TactileError, unknown_name
from tactile_core.runtime import stop_requests
from tactile_core.tables import has_header, is_table
from tactile_drivers.pads.table import has_pads
from tactile_drivers.recordings.bags import Bag, Losses, storage_files
from tactile_drivers.recordings.footage import BagFootage, gel_topics, open_footage
from tactile_drivers.recordings.rgbd import rgbd_topics
from tactile_drivers.recordings.writer import BagWriter
from tactile_perception.touch.node import TouchParameters
from tactile_perception.wrench.node import WrenchParameters
from tactile_tools.depth_files import is_depth_file
from tactile_tools.evaluation.depth import DEPTH_OUTPUTS, DEPTH_PARAMETERS, DepthPart
from tactile_tools.evaluation.gels import GelPart
from tactile_tools.evaluation.labels import Labels
from tactile_tools.evaluation.pads import PadOptions, PadPart
from tactile_tools.evaluation.part import Part
from tactile_tools.evaluation.policies import POLICIES
from tactile_tools.evaluation.wrenches import WrenchPart
from tactile_tools.outputs import claim_folder
from tactile_tools.report.page import write_report
from tactile_tools.workers import mapped

OUTPUT_NAMES = (
    "bag",
    "results.csv",
    "wrench.csv",
    "summary.json",
    "report.html",
    "feet.csv",
    "actions.csv",
    *DEPTH_OUTPUTS,
)


def evaluate(
    recording: Path,
    out: Path,
    parameters: Mapping[str, Any] | None = None,
    topics: Sequence[str] = (),
    labels: Path | None = None,
    fps: float = 0.0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the results into `out`, and return the summary.

    `parameters` are those of the perception nodes; `topics` chooses gel images.
    """
    losses = Losses()
    parts = _parts(recording, dict(parameters or {}), topics, labels, fps, losses)
    claim_folder(out, OUTPUT_NAMES, overwrite, keep=[recording, *([labels] if labels else [])])
    with stop_requests() as stop:
        with BagWriter(out / "bag") as bag:
            for part in parts:
                if not stop.is_set():
                    part.run(out, bag, stop)
        if stop.is_set():
            losses.add("Interrupted: the results cover only the start of the recording.")
        summary: dict[str, Any] = {"format_version": 1, "recording": str(recording)}
        sections = []
        for entries, more in (part.finish() for part in parts):
            summary |= entries
            sections += more
        warnings = list(dict.fromkeys([*summary.pop("warnings", []), *losses.summary()]))
        summary |= {"interrupted": stop.is_set(), "warnings": warnings}
        (out / "summary.json").write_text(json.dumps(summary, indent=2))
        write_report(out / "report.html", recording.resolve().name, "", sections, warnings)
    return summary


def _one_of_many(out: Path, options: dict[str, Any], recording: Path) -> dict[str, Any]:
    try:
        return evaluate(recording, out / recording.name, **options)
    except (TactileError, OSError) as error:
        return {"error": str(error)}


def evaluate_many(
    recordings: Sequence[Path],
    out: Path,
    parameters: Mapping[str, Any],
    topics: Sequence[str],
    fps: float,
    overwrite: bool,
) -> dict[str, Any]:
    """Each into a folder of its own name, in parallel. One that fails does not stop the others."""
    recordings = [recording.resolve() for recording in recordings]
    names = [recording.name for recording in recordings]
    for name in {name for name in names if names.count(name) > 1}:
        raise TactileError(f"Two recordings are named {name}. Rename one.")
    claim_folder(
        out, [f"{name}/{file}" for name in names for file in OUTPUT_NAMES], overwrite, recordings
    )
    # A piece of work that a cluster repeats must be free to replace its own remains.
    options = {"parameters": parameters, "topics": topics, "fps": fps, "overwrite": True}
    work, summaries = partial(_one_of_many, out.resolve(), options), {}
    for name, summary in zip(names, mapped(work, recordings, "recordings"), strict=True):
        if summary.get("interrupted"):
            raise KeyboardInterrupt
        summaries[name] = summary
    if failures := [
        f"{name}: {summary['error']}" for name, summary in summaries.items() if "error" in summary
    ]:
        raise TactileError(
            f"{len(failures)} of {len(names)} failed; the others are in {out}. {' '.join(failures)}"
        )
    return summaries


def _parts(
    recording: Path,
    given: dict[str, Any],
    topics: Sequence[str],
    labels: Path | None,
    fps: float,
    losses: Losses,
) -> list[Part]:
    kinds = (TouchParameters, WrenchParameters, PadOptions, ToolFlowParameters, InsertionParameters)
    declared = [*(kind.declarations() for kind in kinds), DEPTH_PARAMETERS]
    known = {name for names in declared for name in names}
    for name in given.keys() - known:
        raise unknown_name("parameter", name, known)
    for_gels, for_wrench, for_pads, *_, for_depth = (
        {n: v for n, v in given.items() if n in names} for names in declared
    )
    if (is_depth := is_depth_file(recording)) or is_table(recording):
        if labels:
            raise TactileError("Labels are for gel frames. Leave --labels out.")
        if is_depth:
            return [DepthPart(recording, for_depth, losses)]
        if has_header(recording, has_pads):
            return [PadPart(recording, for_pads, losses)]
        return [WrenchPart(recording, "", for_wrench, fps, losses)]
    chosen = list(dict.fromkeys([*topics, *filter(None, [for_gels.get("image_topic")])]))
    parts: list[Part] = []
    has_gels, bag = True, Bag(recording) if storage_files(recording) else None
    if bag:
        if topic := WrenchPart.topic_in(bag, for_wrench, losses):
            parts.append(WrenchPart(bag, topic, for_wrench, fps, losses))
        if found := rgbd_topics(bag, for_depth):
            parts.append(DepthPart(bag, for_depth | found, losses))
        if PadPart.arrays_in(bag):
            parts.append(PadPart(bag, for_pads, losses))
        # A policy is replayed only if its model is named, since each fits one task.
        parts += [kind(bag, given, losses) for name, kind in POLICIES.items() if name in given]
        chosen = chosen or gel_topics(bag.topics, has_camera="peg_model" in given)
        has_gels = bool(chosen or labels)
    if has_gels or not parts:  # with nothing at all, this says what the recording lacks
        footage = BagFootage(bag, chosen) if bag else open_footage(recording, chosen, fps)
        marked = Labels(labels, recording) if labels else None
        parts.insert(0, GelPart(footage, TouchParameters.from_mapping(for_gels), marked))
    return parts
