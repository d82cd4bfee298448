import csv
import time
from collections import Counter

import pytest
from sensor_msgs.msg import Image
from support import interrupt, process, refusal, tactile, toured, write_bag, write_folder
from tactile_manipulation.msg import Contacts, Slip, Touch

from tactile_core.messages import header, image_message
from tactile_drivers.recordings.writer import BagWriter
from tactile_tools.bench.features import FEATURES
from tactile_tools.report.page import Timeline

FRAMES = [rgb for rgb, _ in toured(markers=True)]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "tour", FRAMES)


def rows_of(out):
    return list(csv.DictReader((out / "results.csv").read_text().splitlines()))


def test_answers_equal_the_live_nodes(ros, bag, tmp_path):
    tactile("eval", bag, "--out", tmp_path)
    ros.start("touch")
    touches, slips, contacts = (
        ros.listen(kind, kind.__name__.lower()) for kind in (Touch, Slip, Contacts)
    )
    images = ros.publisher(Image, "image_raw")
    for index, rgb in enumerate(FRAMES):
        images.publish(image_message(rgb, header(1.7e9 + index / 30, "gel")))
        if index % 8 == 7:
            ros.wait(lambda index=index: len(contacts) > index)
    ros.wait(lambda: len(contacts) == len(FRAMES))
    assert any(slip.slipping for slip in slips)
    for row, touch, slip, found in zip(rows_of(tmp_path), touches, slips, contacts, strict=True):
        assert (int(row["touch"]), int(row["slip"])) == (touch.touching, slip.slipping)
        offline = [float(row[name] or 0) for name in ("touch_probability", "speed_m_s", "area_m2")]
        live = [touch.probability, slip.speed_m_s, sum(c.area_m2 for c in found.contacts[:1])]
        assert offline == pytest.approx(live, rel=1e-4, abs=1e-12)


def test_two_fingers_give_two_streams_and_a_grip(tmp_path):
    both = write_bag(tmp_path / "in", FRAMES[:150], ("/left/image_raw", "/right/image_raw"))
    assert tactile("eval", both, "--out", tmp_path / "out")["frames"] == 300
    topics = tactile("inspect", tmp_path / "out" / "bag")["topics"]
    assert topics["/left/touch"]["count"] == topics["/right/slip"]["count"] == 150
    assert topics["/grip/proposed_command"]["count"] > 100


LABELS = {
    "frames": "frame,touch,slip\n"
    + "".join(
        f"{i},{int(m.load is not None)},{int(m.slipping)}\n"
        for i, (_, m) in enumerate(toured(True))
    ),
    "spreadsheet": "\ufeffMy trial;;\r\n;;\r\nTime (s);TOUCH;Slip\r\n"
    + "".join(
        f"{m.time_s:.4f};{m.load is not None};{'yes' if m.slipping else 'no'}\r\n".replace(".", ",")
        for _, m in toured(True)
    )
    + ";;\r\n",
}


def test_labels_score_the_same_however_they_were_saved(bag, tmp_path):
    scores = []
    for name, text in LABELS.items():
        (tmp_path / f"{name}.csv").write_text(text)
        figures = tactile(
            "eval", bag, "--out", tmp_path / name, "--labels", tmp_path / f"{name}.csv"
        )
        scores.append(
            [figures["streams"]["/gel/image_raw"][output] for output in ("touch", "slip")]
        )
    (touch, slip), other = scores
    assert [touch, slip] == other
    assert min(touch["accuracy"], touch["precision"], touch["recall"]) > 0.95
    assert (slip["events"], slip["missed"]) == (2, 0)
    assert 0 <= slip["median_delay_s"] < 0.2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,touch\n3,maybe", "line 2: touch is 'maybe'"),
        ("frame,touch\n3,1\n3,0", "line 3"),
        ("frame;touch\n1.000;1", "without separators"),
        ("time_s,slip\n1,5,1", "more cells"),
        ("start_s,end_s,slip\n0,2,1\n1,3,0", "two values"),
        ("time_s,slip\n#DIV/0!,1", "#DIV/0!"),
        ("when,what\n1,1", "no header"),
    ],
)
def test_bad_labels_are_refused_before_anything_is_written(bag, tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    assert cause in refusal(
        "eval", bag, "--out", tmp_path / "out", "--labels", tmp_path / "labels.csv"
    )
    assert not (tmp_path / "out").exists()


def test_results_and_inputs_are_never_replaced_unasked(tmp_path):
    source = write_bag(tmp_path / "bag", FRAMES[:2])
    assert "holds an input" in refusal("eval", source, "--out", tmp_path, "--overwrite")
    tactile("eval", source, "--out", tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    assert "--overwrite" in refusal("eval", source, "--out", tmp_path / "out")
    assert tactile("eval", source, "--out", tmp_path / "out", "--overwrite")["frames"] == 2
    assert (tmp_path / "out" / "notes.txt").exists()


def test_a_missing_topic_is_answered_with_those_present(bag, tmp_path):
    assert "/gel/image_raw" in refusal("eval", bag, "--out", tmp_path, "--topic", "/gel/image")


def test_names_stay_text_and_a_broken_image_is_reported(tmp_path):
    folder = write_folder(tmp_path / "<img src=x>", FRAMES[:2])
    (folder / "frame_0.png").rename(folder / "=1+1.png")
    (folder / "frame_9.png").write_text("not a picture")
    summary = tactile("eval", folder, "--out", tmp_path / "out")
    assert (summary["frames"], "frame_9.png" in summary["warnings"][0]) == (2, True)
    assert rows_of(tmp_path / "out")[0]["file"] == "'=1+1.png"
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<img src=x>" not in page
    assert "data:image/jpeg" in page


def test_ctrl_c_leaves_valid_results(tmp_path):
    long = write_bag(tmp_path / "in", [rgb[::4, ::4] for rgb in FRAMES] * 40)
    with process("eval", long, "--out", out := tmp_path / "out") as child:
        while not ((out / "results.csv").exists() and (out / "results.csv").stat().st_size):
            assert child.poll() is None
            time.sleep(0.01)
        interrupt(child)
    found = tactile("inspect", out / "bag")
    assert (child.returncode, found["warnings"]) == (130, [])
    assert found["topics"]["/gel/touch"]["count"] == len(rows_of(out)) < 40 * len(FRAMES)
    assert "Interrupted" in (out / "report.html").read_text()


def test_a_timeline_stays_small_and_keeps_a_single_spike():
    line = Timeline("x")
    for index in range(100_000):
        line.add(index, float(index == 54_321))
    assert line.span == (0, 1)
    assert len(line.points(1e5).split()) < 1000


def test_two_policies_share_one_table_of_actions(tmp_path):
    features = [FEATURES[name](1.0, tmp_path) for name in ("tool_flow", "insertion")]
    with BagWriter(tmp_path / "in") as writer:
        for index in range(24):
            feature = features[index // 12]
            for topic, message in feature.messages(index):
                writer.write(f"/{topic}", round(feature.stamp_s(index) * 1e9), message)
    models = [word for feature in features for word in feature.eval_arguments]
    summary = tactile("eval", tmp_path / "in", "--out", tmp_path / "out", *models)
    rows = csv.DictReader((tmp_path / "out" / "actions.csv").read_text().splitlines())
    assert Counter(row["policy"] for row in rows) == {
        name: summary[name]["steps"] for name in ("tool_flow", "insertion")
    }
