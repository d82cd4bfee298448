"""What every `tactile train` shares: its options, its folder, its folds and its plots."""

import hashlib
import json
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tactile_core.arrays import Array
from tactile_core.errors import TactileError, unknown_name
from tactile_core.models import ModelCard, relabel
from tactile_tools.outputs import claim_folder

if TYPE_CHECKING:
    from tactile_core.training import Schedule

_ENDLESS_STEPS = 10**7
_OWN_FILES = ("job.json", "checkpoint.pt", "curves", "simulated", "scores.json", "experiment.png")


@dataclass(frozen=True)
class Job:
    """The options of `tactile train`. None stands for the model's own default."""

    model: str
    out: Path
    data: tuple[Path, ...] = ()
    only: tuple[str, ...] = ()
    architecture: str | None = None
    start: str | None = None  # scratch, pretrained, or a model file
    layers: str | None = None  # last, few or all
    steps: int | None = None
    minutes: float | None = None
    cache: Path | None = None
    simulated: int | None = None
    frames: int | None = None
    folds: int = 0
    split: str = "sequence"
    experiment: str | None = None
    seed: int = 0
    device: str = "auto"
    overwrite: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # name:=value

    @property
    def model_file(self) -> Path:
        """Where the result goes."""
        return self.out / f"{self.model}.onnx"

    def architecture_among(self, names: Collection[str]) -> str:
        """The one asked for, or else the first."""
        if (name := self.architecture or next(iter(names))) not in names:
            raise unknown_name("architecture", name, names)
        return name

    def filled(self, steps: int, **defaults: Any) -> "Job":
        """With these for what the user left out, and a device. By default all is trained anew."""
        from tactile_core.training import pick_device  # the feet train without torch

        defaults = {"start": "scratch", "layers": "all", **defaults}
        defaults |= {} if self.minutes else {"steps": steps}
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return replace(self, device=pick_device(self.device), **unset)

    def schedule(self, learning_rate: float, weight_decay: float = 0.01) -> "Schedule":
        """For `steps`, or else for `minutes`."""
        from tactile_core.training import Schedule

        seconds = 60 * self.minutes if self.minutes else None
        steps = self.steps or _ENDLESS_STEPS
        return Schedule(steps, learning_rate, self.seed, self.device, weight_decay, seconds)

    def shard_folder(self, key: str) -> Path:
        """Where simulated data of that kind is kept: until the job ends, or in `cache`."""
        return self.cache / key if self.cache else self.out / "simulated"

    def command(self) -> str:
        """The command that repeats this job, with file names but none of the user's folders."""
        words = ["tactile", "train", self.model, *(path.name for path in self.data)]
        words += ["--only", *self.only] if self.only else []
        options = (
            "architecture",
            "start",
            "layers",
            "steps",
            "minutes",
            "simulated",
            "frames",
            "seed",
        )
        for name in options:
            if (value := getattr(self, name)) is not None:
                words += ["--from" if name == "start" else f"--{name}", Path(str(value)).name]
        return shlex.join([*words, *(f"{name}:={value}" for name, value in self.settings.items())])

    def claim(self, *inputs: Array) -> None:
        """Take the folder, unless it holds this very job, unfinished, which then resumes."""
        digest = hashlib.sha256()
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        identity = json.dumps(
            asdict(self) | {"overwrite": 0, "device": 0, "inputs": digest.hexdigest()}, default=str
        )
        marker = self.out / "job.json"
        unfinished = marker.is_file() and not (self.out / "scores.json").exists()
        if self.overwrite or not (unfinished and marker.read_text() == identity):
            names = (*_OWN_FILES, self.model_file.name, f"{self.model}.md")
            claim_folder(
                self.out, names, self.overwrite, keep=[*self.data, Path(self.start or "/")]
            )
            marker.write_text(identity)

    def card(
        self, architecture: str, preprocessing: dict[str, Any], data: str, scores: dict[str, Any]
    ) -> ModelCard:
        """The provenance of this job's model."""
        return ModelCard(
            self.model, architecture, preprocessing, self.command(), self.seed, data, scores
        )

    def finish(self, scores: dict[str, Any], card: ModelCard | None = None) -> dict[str, Any]:
        """Store the scores, which marks the job as done; with a `card`, in the model file too."""
        if card:
            relabel(self.model_file, replace(card, scores=scores))
        shutil.rmtree(self.out / "simulated", ignore_errors=True)
        (self.out / "scores.json").write_text(json.dumps(scores, indent=2))
        made = (self.model_file, self.out / "experiment.png")
        return scores | {"files": [str(path) for path in made if path.exists()]}


def check_both_classes(labels: Array, name: str) -> None:
    """Refuse data from which no distinction can be learnt."""
    if labels.all() or not labels.any():
        raise TactileError(
            f"The data has {int(labels.sum())} examples of {name} and {int((~labels).sum())} of "
            f"no {name}. Add some of each."
        )


def folds(
    groups: Sequence[str], labels: Array, count: int, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Rows to train on and rows to test on. No group is on both sides."""
    names, group_of = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise TactileError(
            "All examples are in one group, so none can be held out. Choose another --split."
        )
    shuffled = np.random.default_rng(seed).permutation(len(names))[group_of]
    usable = [rows for rows in groups_in_turn(shuffled, count) if len(set(labels[rows[0]])) == 2]
    if not usable:
        raise TactileError(
            "Each class lies in one group, so none can be held out. Choose another --split."
        )
    for train, test in usable:
        yield np.array(train), np.array(test)


def groups_in_turn(groups: Array, count: int = 5) -> Iterator[tuple[list[int], list[int]]]:
    """Rows to fit and rows to test on, with every `count`th group held out in turn."""
    fold_of = np.unique(groups, return_inverse=True)[1] % count
    for fold in np.unique(fold_of):
        yield np.flatnonzero(fold_of != fold).tolist(), np.flatnonzero(fold_of == fold).tolist()


def plot(path: Path, title: str, series: Mapping[str, Mapping[str, float | None]]) -> None:
    """Balanced accuracy as grouped bars: a colour per series, a group per case."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    cases = list(dict.fromkeys(case for values in series.values() for case in values))
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        heights = [np.nan if (v := values.get(case)) is None else 100 * v for case in cases]
        bars = axes.bar(np.arange(len(cases)) + index * width, heights, width, label=name)
        axes.bar_label(bars, fmt="%.1f")
    axes.set_xticks(np.arange(len(cases)) + 0.4 - width / 2, cases)
    axes.set(title=title, ylabel="balanced accuracy (%)", ylim=(0, 108))
    figure.legend(loc="outside lower center", ncols=len(series))
    figure.savefig(path, dpi=110)
