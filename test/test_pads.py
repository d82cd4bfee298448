"""Pad arrays: the serial links, contact, edges, tilt, files and exports."""

import json
import math
import os
import select
import shutil
import subprocess
import threading
import tty
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
from support import DATA, needs_data, refusal, tactile
from tactile_manipulation.msg import Contacts, FootState, Taxels

from tactile_core.errors import TactileError
from tactile_core.pads import PadProfile
from tactile_drivers.pads.serial_link import parse_line
from tactile_perception import FootTiltEstimator, PadAnalyser
from tactile_perception.pads.edges import DIRECTIONS, EdgeEstimator
from tactile_perception.pads.tilt import METHODS
from tactile_sim.feet import SwayingBiped

FOOT = PadProfile.load("presstip")
COLUMNS = ["time_step", "x", "y", "z", *(f"s_{foot}_{n}" for foot in (1, 2) for n in range(16))]


@cache
def recording(seed, rows=600):
    return SwayingBiped(FOOT, seed).recording(rows)


def log_lines(seed=0, rows=300):
    table = np.column_stack(
        [np.arange(rows) / 8, recording(seed, rows)[1].round(4), recording(seed, rows)[0]]
    )
    return [",".join(COLUMNS), *(",".join(map(str, row)) for row in table.tolist())]


def edge_loads(direction):
    angle_rad = DIRECTIONS.index(direction) * math.pi / 4
    return ((1 - FOOT.spots / (2, 1)) @ (math.cos(angle_rad), math.sin(angle_rad)) > 0.1).astype(
        float
    )


@contextmanager
def board(answer):
    """A board on a pseudo-terminal. `answer` takes what the host wrote, and gives what to send."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            heard = os.read(ours, 4096) if select.select([ours], [], [], 0.02)[0] else b""
            if select.select([], [ours], [], 0)[1]:
                os.write(ours, answer(heard))

    (thread := threading.Thread(target=serve)).start()
    try:
        yield os.ttyname(theirs)
    finally:
        stop.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def test_lines_are_parsed_and_never_evaluated():
    rng = np.random.default_rng(0)
    for separator in (",", ", ", ";", "\t", "  "):
        values = rng.normal(0, 1e4, 5).tolist()
        for form in ("{}\r\n", "[{}]\n", " ({}) "):
            assert (
                parse_line(form.format(separator.join(map(repr, values))).encode(), 5).tolist()
                == values
            )
    for line in (
        b"[1, 2]",
        b"1,,3",
        b"[1, 2, 3",
        b"1 2 nan",
        b"1 2 1e999",
        b"[1, 2, 1+2]",
        b"1 2 \xff",
        b"[__import__('os'), 2, 3]",
        b"1 2 3_0",
    ):
        with pytest.raises(TactileError, match="not 3 numbers"):
            parse_line(line, 3)


def test_a_presstip_is_asked_at_its_prompt_and_its_faults_are_named(ros):
    output = [f"{list(map(float, range(16)))}\r\n\x04"]

    def pico(heard):
        if b"\x01" in heard:
            return b"\r\n>>> raw REPL; CTRL-B to exit\r\n>"
        return f"OK{output[0]}\x04>".encode() if heard == b"gather(alpha=0.6)\x04" else b""

    heard = ros.listen(Taxels, "left/taxels")
    with board(pico) as port, board(pico) as other:
        ros.start("feet", **{"left.port": port, "right.port": other, "rate_hz": 50})
        ros.wait(lambda: heard)
        assert list(heard[0].values) == list(range(16))
        assert PadProfile.from_message(heard[0]).grid.tolist() == FOOT.grid.tolist()
        output[0] = "[1.0, 2.\r\n\x04"
        ros.wait_for_status("pad_driver", "not 16 numbers")
        output[0] = "\x04Traceback:\r\nNameError: name 'gather' isn't defined\r\n"
        ros.wait_for_status("pad_driver", "NameError")
    assert all(len(message.values) == 16 for message in heard)
    assert "no default" in refusal("run", "feet")


def test_any_layout_comes_from_plain_lines(ros, tmp_path):
    (profile := tmp_path / "strip.yaml").write_text(
        "channels: 3\nlayout: [2 - 0]\npitch_m: 0.02\nfull_scale: 100\n"
    )
    line, heard = [b"1;1;1\n"], ros.listen(Contacts, "left/contacts")
    with board(lambda _: line[0]) as port, board(lambda _: line[0]) as other:
        ros.start("feet", **{"left.port": port, "right.port": other, "pad_profile": profile})
        ros.wait(lambda: heard)
        line[0] = b"60;99;1\n"
        ros.wait(lambda: heard[-1].contacts)
    assert heard[-1].contacts[0].center.x == pytest.approx(0.02)
    profile.write_text("channels: 3\nlayout: [0 1, 2]\n")
    with pytest.raises(TactileError, match="as many cells"):
        PadProfile.load(profile)


def test_zeroing_contact_and_edges():
    biped, analyser = SwayingBiped(FOOT, 1), PadAnalyser()
    analyser.zero()
    for _ in range(100):
        assert not analyser.zeroed
        result = analyser.process(biped.step(lifted=True).values[0])
    assert (result.touch.touching, result.touch.has_reference, result.contacts) == (False, True, ())
    level = PadAnalyser()
    level.process(np.zeros(16))
    for direction in DIRECTIONS:
        values = np.zeros(16)
        values[FOOT.pads] = 30_000 * edge_loads(direction)
        result = level.process(values)
        assert result.edge == direction
        assert np.allclose(
            result.contacts[0].center_px, FOOT.spots[edge_loads(direction) > 0].mean(0)
        )
    assert level.process(np.full(16, 30_000)).edge == "none"
    analyser.zero()
    for _ in range(100):
        analyser.process(biped.step().values[0])
    assert "load changed" in analyser.zero_problem


def test_dead_and_stuck_pads_are_diagnosed_and_left_out():
    biped, analyser = SwayingBiped(FOOT, 1), PadAnalyser()
    for row in range(130):
        values = biped.step(lifted=True).values[0]
        values[[3, 9]] = (0, 40_000) if row > 5 else values[[3, 9]]
        result = analyser.process(values)
    assert (result.faults, result.touch.touching) == ({3: "dead", 9: "stuck"}, False)


def test_tilt_is_causal_streams_saves_and_survives_another_day(tmp_path):
    model = FootTiltEstimator.fit([recording(seed) for seed in range(6)])
    pads, acceleration = recording(99)
    predicted = model.predict(pads)
    assert (
        np.square(model.predict(pads * 2.5) - acceleration).mean()
        < 0.3 * acceleration.var(0).mean()
    )
    assert np.allclose(model.predict(pads[:77]), predicted[:77], atol=1e-4)
    model.save(tmp_path / "tilt.onnx")
    loaded = FootTiltEstimator.load(tmp_path / "tilt.onnx")
    assert np.allclose([loaded.step(row) for row in pads], predicted, atol=1e-3)
    assert loaded.roll_pitch_rad([9.81 * math.cos(0.2), 9.81 * math.sin(0.2), 0]) == pytest.approx(
        (0.2, 0)
    )
    for bad, cause in (
        (pads[:, :28], "N x 32"),
        (np.where(pads > 9000, np.nan, pads), "not a finite"),
    ):
        with pytest.raises(TactileError, match=cause):
            model.predict(bad)


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_papers_models_learn_one_day(method):
    pads, acceleration = recording(0)
    model = FootTiltEstimator.fit([(pads[:450], acceleration[:450])], method, window=1)
    assert (
        np.square(model.predict(pads) - acceleration)[450:].mean()
        < 0.2 * acceleration.var(0).mean()
    )


def test_a_spreadsheets_csv_gives_the_same_model_and_faults_are_named(tmp_path):
    lines = log_lines()
    saved = [line.replace(",", ";").replace(".", ",").upper() for line in lines]
    files = {
        "clean": "\n".join(lines),
        "saved": "\ufeffLeft leg, Monday\r\n\r\n" + "\r\n".join([*saved, ";;;"]),
    }
    answers = []
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, newline="")
        tactile("train", "foot-tilt", tmp_path / f"{name}.csv", "--out", tmp_path / name)
        answers.append(
            FootTiltEstimator.load(tmp_path / name / "foot-tilt.onnx").predict(recording(1)[0])
        )
    assert np.array_equal(*answers)
    faults = {
        "lacks the column s_2_3": [lines[0].replace("s_2_3", "other"), *lines[1:]],
        "lacks the column y": [lines[0].replace(",y,", ",why,"), *lines[1:]],
        "line 3: the row is too short": [*lines[:2], lines[2][:60], *lines[3:]],
        "line 2: x is 'n/a'": [lines[0], "0,n/a," + lines[1].split(",", 2)[2]],
    }
    for cause, bad in faults.items():
        (tmp_path / "bad.csv").write_text("\n".join(bad))
        assert cause in refusal(
            "train", "foot-tilt", tmp_path / "bad.csv", "--out", tmp_path / "bad"
        )


def test_replay_eval_and_python_agree(ros, tmp_path):
    (path := tmp_path / "log.csv").write_text("\n".join(log_lines(rows=12)))
    heard = ros.listen(FootState, "feet")
    expected = FootTiltEstimator.load("simulated").predict(recording(0, 12)[0])
    ros.start("pad_replay", path=path, tilt_model="simulated")
    ros.wait(lambda: len(heard) == 12)
    assert np.allclose([state.acceleration.y for state in heard], expected[:, 1], atol=1e-3)
    assert (
        tactile("eval", path, "--out", tmp_path / "out", "tilt_model:=simulated")["feet"][
            "readings"
        ]
        == 24
    )
    assert np.allclose(
        np.genfromtxt(tmp_path / "out" / "feet.csv", delimiter=",")[1:, 4:], expected, atol=1e-3
    )


def test_the_demo_tracks_the_sway_and_its_bag_trains_a_model(tmp_path):
    figures = tactile("demo", "feet", "--out", tmp_path)
    assert figures["zeroed"]
    assert figures["squared_error_against_imu"] < 0.3
    assert tactile("train", "foot-tilt", tmp_path / "bag", "--out", tmp_path / "model")["files"]


def test_the_window_sweep_and_the_papers_protocol_run(tmp_path):
    words = ("train", "foot-tilt", "--simulated", 2, "methods:=ridge", "--experiment")
    assert list(tactile(*words, "windows", "--out", tmp_path / "sweep")["ridge"])[::8] == [
        "1",
        "50",
    ]
    assert (tmp_path / "sweep" / "experiment.png").exists()
    assert tactile(*words, "shuffled", "window:=5", "--out", tmp_path / "leaky")["ridge"] < 0.1


@needs_data
def test_real_feet_on_unseen_days_and_in_unseen_files(tmp_path):
    scores = tactile(
        "train", "foot-tilt", DATA / "presstip", "--split", "day", "--out", tmp_path / "tilt"
    )["held_out"]
    assert scores["squared_error"] < 1.25
    assert (set(scores["by_day"]), len(scores["by_surface"])) == ({"1", "2", "5"}, 4)
    edges = tactile("train", "foot-edge", DATA / "presstip", "--out", tmp_path / "edge")
    assert edges["mirrored"]["held_out_accuracy"] > max(
        edges[name]["held_out_accuracy"] for name in ("ridge", "forest")
    )


def run_export(folder, model, language, rows):
    name = (
        (file := tactile("export", model, "--language", language, "--out", folder)["file"])
        .split("/")[-1]
        .split(".")[0]
    )
    if language == "micropython":
        (folder / "main.py").write_text(
            f"import json, sys, {name}\nfor line in sys.stdin:\n "
            f"print(json.dumps({name}.step(json.loads(line))))\n"
        )
        # A Pico has about this much heap, and this build's pointers are twice as wide.
        command = ["micropython", "-X", "heapsize=190k", "main.py"]
        text = "\n".join(map(json.dumps, rows.tolist())) + "\n"
    else:
        show = (
            'printf("\\"%s\\"\\n", foot_edge_step(v));'
            if "edge" in name
            else 'float a[3]; foot_tilt_step(v, a); printf("[%f,%f,%f]\\n", a[0], a[1], a[2]);'
        )
        loop = 'float v[32]; for (int n = 0; scanf("%f", v + n) == 1;) '
        loop += f"if (++n == {rows.shape[1]}) {{ n = 0; {show} }}"
        (folder / "main.c").write_text(
            f'#include <stdio.h>\n#include "{file}"\nint main(void) {{ {loop} }}\n'
        )
        subprocess.run(
            ["gcc", "-std=c99", "-Wall", "-Werror", "main.c", "-lm"], cwd=folder, check=True
        )
        command, text = ["./a.out"], " ".join(map(str, rows.ravel()))
    printed = subprocess.run(
        command, cwd=folder, input=text, text=True, capture_output=True, check=True
    ).stdout
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize("language", ["c", "micropython"])
def test_exports_give_the_models_answers(tmp_path, language):
    if language == "micropython" and not shutil.which(language):
        pytest.skip("micropython is not installed")
    pads = recording(5)[0][:120]
    FootTiltEstimator.fit([recording(0)], "ridge", window=4).save(ridge := tmp_path / "ridge.onnx")
    for model in ("simulated", ridge):
        answers = run_export(tmp_path / f"{len(str(model))}", model, language, pads)
        assert np.allclose(answers, FootTiltEstimator.load(model).predict(pads), atol=2e-3)
    labels = [*DIRECTIONS, "none"] * 6
    rows = np.zeros((len(labels) + 10, 16))
    rows[10:, FOOT.pads] = [
        edge_loads(label) if label != "none" else np.ones(14) for label in labels
    ]
    rows = rows * np.random.default_rng(0).uniform(20_000, 24_000, rows.shape)
    lines = [
        ",".join([*COLUMNS[4:20], "edge"]),
        *(
            ",".join([*map(str, row), label])
            for row, label in zip(rows, [""] * 10 + labels, strict=True)
        ),
    ]
    (tmp_path / "edges.csv").write_text("\n".join(lines))
    model = tactile("train", "foot-edge", tmp_path / "edges.csv", "--out", tmp_path / "edge")[
        "files"
    ][0]
    assert run_export(tmp_path / "edge", model, language, rows[10:]) == labels
    assert EdgeEstimator.load(model, FOOT).predict(rows[10:, FOOT.pads]) == labels
    FootTiltEstimator.fit([recording(0)], "ridge", window=200).save(ridge)
    assert "on a Pico" in refusal("export", ridge, "--out", tmp_path / "large")
