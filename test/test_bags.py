import csv
import shutil
import sqlite3

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from support import DATA, needs_data, refusal, tactile, write_bag

from tactile_drivers.recordings.bags import typestore
from tactile_drivers.recordings.footage import open_footage

FRAMES = np.random.default_rng(0).integers(0, 256, (30, 240, 320, 3), np.uint8)
IMAGE = "sensor_msgs/msg/Image"


def foreign_bag(folder, kind):
    """The frames as another program writes them. Returns the bag and its storage file."""
    ros1 = kind.startswith("ros1")
    store = typestore(ros1)
    if ros1:
        writer = rosbag1.Writer(path := folder / "a.bag")
        if kind != "ros1":
            writer.set_compression(writer.CompressionFormat[kind[5:].upper()])
    else:
        storage, _, mode = kind.upper().partition("_")
        writer = rosbag2.Writer(
            path := folder / "a", version=8, storage_plugin=rosbag2.StoragePlugin[storage]
        )
        if mode:
            writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/cam", IMAGE, typestore=store)
        for index, rgb in enumerate(FRAMES):
            stamp = store.types["builtin_interfaces/msg/Time"](100 + index, 0)
            head = store.types["std_msgs/msg/Header"](*[0] * ros1, stamp, "gel")
            image = store.types[IMAGE](head, 240, 320, "rgb8", 0, 960, rgb.ravel())
            writer.write(
                connection,
                index + 1,
                (store.serialize_ros1 if ros1 else store.serialize_cdr)(image, IMAGE),
            )
    return path, path if ros1 else max(path.iterdir(), key=lambda file: file.stat().st_size)


KINDS = [
    "ros1",
    "ros1_bz2",
    "ros1_lz4",
    "mcap",
    "mcap_storage",
    "mcap_file",
    "sqlite3",
    "sqlite3_message",
    "sqlite3_file",
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_reads_whole_and_a_truncated_one_up_to_the_cut(tmp_path, kind):
    path, file = foreign_bag(tmp_path, kind)
    footage = open_footage(path)
    assert np.array_equal([shot.rgb for shot in footage], FRAMES)
    assert footage.losses.summary() == []
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    summary = tactile("eval", path, "--out", tmp_path / "out")
    assert 12 <= summary["frames"] <= 20
    assert any("truncated" in warning for warning in summary["warnings"])
    assert "truncated" in (tmp_path / "out" / "report.html").read_text()


def test_messages_that_a_crashed_recorder_left_in_its_log_are_read(tmp_path):
    path, file = foreign_bag(tmp_path, "sqlite3")
    database = sqlite3.connect(file)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute(
        "INSERT INTO messages SELECT id + 99, topic_id, timestamp, data FROM messages LIMIT 2"
    )
    database.commit()
    crashed = shutil.copytree(path, tmp_path / "crashed")
    database.close()
    assert tactile("inspect", crashed)["messages"] == 32


def test_our_bags_open_in_another_reader(tmp_path):
    tactile("eval", write_bag(tmp_path / "in", FRAMES[:3]), "--out", tmp_path / "out")
    with AnyReader([tmp_path / "out" / "bag"]) as reader:
        read = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
    assert read["/gel/touch"].header.frame_id == "gel"
    assert {"/gel/slip", "/gel/contacts"} <= set(read)


def test_what_is_no_bag_is_refused(tmp_path):
    (tmp_path / "a.mcap").write_text("hello")
    assert "damaged" in refusal("inspect", tmp_path / "a.mcap")
    assert "does not exist" in refusal("inspect", tmp_path / "b")


@needs_data
def test_every_shared_bag_reads_completely_and_is_left_untouched(tmp_path):
    copy = shutil.copytree(DATA / "bags", tmp_path / "bags")
    for folder in (copy, *copy.rglob("*")):
        folder.chmod(0o755)
    before = sorted(copy.rglob("*"))
    rows = list(csv.DictReader((copy / "bags.csv").read_text().splitlines()))
    assert len(rows) == 19
    for row in rows:
        found = tactile("inspect", copy / row["path"])
        assert found["warnings"] == []
        for name, kind, count in (entry.split() for entry in row["topics"].split(";") if entry):
            if int(count):
                assert (found["topics"][name]["type"], found["topics"][name]["count"]) == (
                    kind,
                    int(count),
                )
        assert found["messages"] or "empty" in row["path"]
    assert sorted(copy.rglob("*")) == before


@needs_data
def test_real_compressed_frames_match_their_raw_twins():
    raw, packed = (
        next(
            iter(
                open_footage(DATA / "bags" / "ctu_spot" / bag, [f"/spot/camera/hand_color/{topic}"])
            )
        ).rgb
        for bag, topic in (("raw.bag", "image"), ("compressed.bag", "image/compressed"))
    )
    assert (
        np.abs(raw.astype(int) - packed).mean()
        < 6
        < np.abs(raw[..., ::-1].astype(int) - packed).mean()
    )
