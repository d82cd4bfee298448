"""`tactile score classifier`: learn ten simulated objects alone, then name them in heaps."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from tactile_perception.segmentation.classifier import ObjectClassifier
from tactile_perception.segmentation.segmenter import ObjectSegmenter
from tactile_sim.objects.layouts import lay_out
from tactile_sim.objects.paint import Paint, photograph
from tactile_sim.objects.shapes import Shape
from tactile_sim.objects.staging import Staging
from tactile_sim.objects.world import HeapWorld
from tactile_tools.training.classifier import train_classifier
from tactile_tools.training.job import Job

_OBJECTS, _STRANGERS, _PICTURES = 10, 2, 5


def write_pictures(folder: Path, shape: Shape, paint: Paint, rng: np.random.Generator) -> None:
    """The object dropped five times on a table, cut out by its alpha channel."""
    folder.mkdir(parents=True)
    for number in range(_PICTURES):
        world = HeapWorld(lay_out(rng, [shape], "heap", False), rng)
        view = Staging().view(rng, world)
        alpha = 255 * view.capture(world, rng)[1]
        cv2.imwrite(
            str(folder / f"{number}.png"),
            np.dstack([photograph(world, view, [paint], rng)[..., ::-1], alpha]),
        )


def score_classifier(staging: Staging, seeds: Sequence[int]) -> dict[str, Any]:
    """Each heap also has two objects that were never shown. The masks are the segmenter's own."""
    catalogue = staging.catalogue
    rng = catalogue.generator(seeds[0])
    shapes = [catalogue.draw(rng) for _ in range(_OBJECTS)]
    paints = [Paint.random(rng) for _ in range(_OBJECTS)]
    with TemporaryDirectory() as scratch:
        for number, (shape, paint) in enumerate(zip(shapes, paints, strict=True)):
            write_pictures(Path(scratch, "objects", str(number)), shape, paint, rng)
        job = Job("classifier", Path(scratch), (Path(scratch, "objects"),))
        began_s = time.monotonic()
        train_classifier(job)
        training_s, classifier = time.monotonic() - began_s, ObjectClassifier(job.model_file)
    segmenter, counts = ObjectSegmenter(), Counter[str]()
    for seed in seeds:
        everything = [*shapes, *(catalogue.draw(rng) for _ in range(_STRANGERS))]
        order = rng.permutation(len(everything))
        looks = [*paints, *(Paint.random(rng) for _ in range(_STRANGERS))]
        world = HeapWorld(lay_out(rng, [everything[n] for n in order], "heap", seed % 2 == 1), rng)
        view = staging.view(rng, world)
        depth_m, truth = view.capture(world, rng)
        rgb = photograph(world, view, [looks[n] for n in order], rng)
        found = classifier.named(rgb, segmenter.segment(depth_m, view.lens))
        for seen in found.objects:
            shares = np.bincount(truth[found.labels == seen.label], minlength=2)[1:] / seen.area_px
            if shares.max() > 0.5:  # else the mask is not of one object
                number = order[world.present[shares.argmax()]]
                kind = "known" if number < _OBJECTS else "strange"
                counts[kind] += 1
                counts[f"{kind} right"] += seen.name == (str(number) if kind == "known" else "")
    return {
        "success_rate": round(counts["known right"] / max(counts["known"], 1), 4),
        "episodes": len(seeds),
        "masks": counts["known"],
        "strangers_left_unnamed": f"{counts['strange right']} of {counts['strange']}",
        "training_s": round(training_s, 1),
    }
