import json
import os
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch
from sensor_msgs.msg import Image
from support import gel, refusal, tactile, toured, write_bag, write_folder

from tactile_core import training
from tactile_core.errors import TactileError
from tactile_core.images import read_rgb, write_png
from tactile_core.models import Model
from tactile_perception import TactileProcessor
from tactile_perception.touch.processor import WEIGHTS_DIR
from tactile_sim.gel.indenters import ball
from tactile_sim.gel.sensor import Load
from tactile_tools.datasets import labelled_frames
from tactile_tools.training.job import folds

SCAR = Load(ball(0.002), 4e-4, -0.006, 0.004)


def scarred(seed, pressed):
    """A gel with a permanent dent, which the shipped model takes for a touch."""
    rng, sensor = np.random.default_rng(seed), gel()
    rgb = sensor.frame(
        Load(ball(0.005), rng.uniform(6e-4, 1e-3), *rng.uniform(0, 0.003, 2)) if pressed else None
    )
    rgb[150:220, 30:100] = sensor.frame(SCAR)[150:220, 30:100]
    return rgb


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    root = tmp_path_factory.mktemp("frames")
    for day in range(2):
        for name, pressed in (("Touch", True), ("no-touch", False)):
            write_folder(
                root / f"day{day}" / name, [scarred(day * 50 + i, pressed) for i in range(12)]
            )
        write_png(root / f"day{day}" / "reference.png", scarred(0, False))
    return root


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    for markers in (False, True):
        tour = [cv2.resize(rgb, (160, 120)) for rgb, _ in toured(markers)]
        write_folder(root / "slip" / f"{markers}", tour[100:130])
        write_folder(root / "no_slip" / f"{markers}", tour[45:90])
    return root


def test_fine_tuning_teaches_a_new_gel_and_keeps_contacts(frames, tmp_path):
    assert TactileProcessor().process(scarred(999, False), 0).touch.touching
    tactile("train", "touch", frames, "--out", tmp_path, "--simulated", 500)
    free, pressed = (
        TactileProcessor(touch_model=tmp_path / "touch.onnx").process(scarred(999, p), 0)
        for p in (False, True)
    )
    assert not free.touch.touching
    assert pressed.contacts[0].semi_major_m == pytest.approx(0.0027, rel=0.25)
    assert "tactile train touch" in (tmp_path / "touch.md").read_text()
    assert any((tmp_path / "curves").iterdir())
    assert "--overwrite" in refusal("train", "touch", frames, "--out", tmp_path, "--simulated", 500)


def test_the_last_layer_alone_changes(frames, tmp_path):
    tactile(
        "train",
        "touch",
        frames,
        "--out",
        tmp_path,
        "--layers",
        "last",
        "--steps",
        3,
        "--simulated",
        0,
    )
    old, new = (
        {t.name: t.raw_data for t in onnx.load(p / "touch.onnx").graph.initializer}
        for p in (WEIGHTS_DIR, tmp_path)
    )
    assert {name.split(".")[0] for name in old if old[name] != new[name]} == {"touch", "contact"}


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("start", "steps"), [("scratch", 300), ("pretrained", 60)])
def test_the_papers_touch_network_trains_and_runs(frames, tmp_path, start, steps):
    if start == "pretrained":
        from tactile_perception.touch.resnets import ResNet18

        try:
            ResNet18(3).load_imagenet()
        except TactileError as error:
            pytest.skip(str(error))
    words = ("--architecture", "resnet18", "--from", start, "--steps", steps)
    tactile("train", "touch", frames, "--out", tmp_path, *words)
    processor = TactileProcessor(touch_model=tmp_path / "touch.onnx")
    pressed, free = (processor.process(scarred(999, p), float(p)) for p in (True, False))
    assert pressed.touch.probability > free.touch.probability + 0.2


@pytest.mark.parametrize("experiment", ["joint", "reference", "size", "light"])
def test_an_experiment_gives_scores_and_a_plot(frames, tmp_path, experiment):
    words = [
        "--experiment",
        experiment,
        "--steps",
        2,
        "--simulated",
        0,
        "--folds",
        2,
        "--split",
        "sensor",
    ]
    result = tactile("train", "touch", frames, "--out", tmp_path, *words)
    assert result.pop("files") == [str(tmp_path / "experiment.png")]
    assert [next(iter(cases.values()))["positives"] for cases in result.values()] == [24, 24]


@pytest.mark.parametrize(
    ("architecture", "length"),
    [("window", 12), ("resnet18", 12), ("resnet18", 128), ("resnet3d", 12)],
)
def test_each_slip_architecture_trains_and_runs(clips, tmp_path, architecture, length):
    start = "pretrained" if architecture == "window" else "scratch"
    words = [
        "--architecture",
        architecture,
        "--frames",
        length,
        "--from",
        start,
        "--steps",
        1,
        "--simulated",
        0,
    ]
    scores = tactile("train", "slip", clips, "--out", tmp_path, *words)
    assert scores["training_trials"]["positives"] == 2
    processor = TactileProcessor(slip_model=tmp_path / "slip.onnx")
    results = [processor.process(rgb, moment.time_s) for rgb, moment in toured()[115:123]]
    assert results[-1].slip.probability > 0


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY_S", 0)

    def run(folder, stop_after=None):
        torch.manual_seed(0)
        network, calls = torch.nn.Linear(3, 1), []

        def losses(rng):
            calls.append(1)
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            return {
                "size": network(torch.from_numpy(rng.random((4, 3), np.float32))).square().mean()
            }

        training.fit(network, losses, training.Schedule(20, 0.05), folder)
        return network.weight.tolist(), len(calls)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop_after=9)
    assert run(tmp_path) == (run(None)[0], 12)


def test_batches_drawn_by_other_processes_train_the_same_weights(monkeypatch):
    def run(drawers):
        monkeypatch.setattr(training, "_drawers", lambda device: drawers)
        torch.manual_seed(0)
        network, drawn_by = torch.nn.Linear(3, 1), set()

        def losses(rows, process):
            drawn_by.add(int(process))
            return {"size": network(rows).square().mean()}

        def draw(rng):
            return rng.random((4, 3), np.float32), np.array([os.getpid()])

        training.fit(network, training.Batched(draw, losses), training.Schedule(20, 0.05), None)
        return network.weight.tolist(), drawn_by

    (alone, here), (helped, elsewhere) = run(0), run(2)
    assert helped == alone
    assert len(elsewhere - here) == 2


def test_folds_never_share_a_group():
    rng = np.random.default_rng(0)
    groups, labels = rng.choice(list("abcdefg"), 200), rng.random(200) < 0.5
    tested = []
    for train, test in folds(list(groups), labels, 3, 1):
        assert not set(groups[train]) & set(groups[test])
        tested += list(test)
    assert sorted(tested) == list(range(200))


def test_a_bag_with_labels_is_training_data(tmp_path):
    bag = write_bag(tmp_path / "bag", [rgb for rgb, _ in toured()[:60]])
    (bag / "labels.csv").write_text("start_s,end_s,touch\n0,0.5,0\n1.5,2,1\n")
    read = list(labelled_frames(bag))
    assert [frame.touch for frame in read] == [False] * 15 + [True] * 15
    assert read[-1].reference is not None


def test_one_class_only_is_refused(frames, tmp_path):
    shutil.copytree(frames / "day0" / "Touch", tmp_path / "data" / "touch")
    assert "12 examples of touch and 0" in refusal(
        "train", "touch", tmp_path / "data", "--out", tmp_path / "out"
    )


def test_damaged_foreign_and_newer_models_are_refused(tmp_path):
    path, good = tmp_path / "model.onnx", WEIGHTS_DIR / "touch.onnx"

    def with_card(change):
        graph = onnx.load(good)
        graph.metadata_props[0].value = json.dumps(
            change(json.loads(graph.metadata_props[0].value))
        )
        return graph.SerializeToString()

    for data, cause in [
        (good.read_bytes()[:5000], "damaged"),
        (with_card(lambda card: {}), "no tactile_manipulation model card"),
        (with_card(lambda card: card | {"format_version": 2}), "newer release"),
        ((WEIGHTS_DIR / "slip.onnx").read_bytes(), "is a slip model"),
    ]:
        path.write_bytes(data)
        with pytest.raises(TactileError, match=cause):
            TactileProcessor(touch_model=path)


@pytest.mark.parametrize("task", ["touch", "slip"])
def test_shipped_weights_are_small_and_say_how_they_were_made(task):
    assert (WEIGHTS_DIR / f"{task}.onnx").stat().st_size < 5e6
    assert Model(WEIGHTS_DIR / f"{task}.onnx", task).card.command.startswith(
        f"tactile train {task}"
    )


def test_the_guided_recorder_files_frames_by_its_prompts(ros, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    from tactile_core.messages import header, image_message
    from tactile_tools.collecting import collect

    prompts, images = [], ros.node.create_publisher(Image, "image_raw", 1)
    ros.node.create_timer(
        0.02,
        lambda: images.publish(
            image_message(np.full((8, 8, 3), len(prompts), np.uint8), header(0, ""))
        ),
    )
    with ThreadPoolExecutor() as pool:
        ros.wait(
            (job := pool.submit(collect, tmp_path, "image_raw", 3, 0.0, False, prompts.append)).done
        )
    assert job.result()["frames"] == 6
    assert (
        sorted((f.touch, f.rgb.max()) for f in labelled_frames(tmp_path))
        == [(False, 1)] * 3 + [(True, 2)] * 3
    )
    assert read_rgb(tmp_path / "reference.png").max() == 1


@pytest.mark.parametrize(("labels", "scale"), [([], 1), ([1, 1], 1), ([1, 0], 0.3)])
def test_a_head_is_calibrated_only_on_both_classes(labels, scale):
    head = torch.nn.Linear(1, 1)
    before = head.weight.item()
    training.calibrate(head, np.full(len(labels), 5.0), np.array(labels, bool))
    assert head.weight.item() == pytest.approx(scale * before)
