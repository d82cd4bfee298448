from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import String
from support import ROOT, gel, interrupt, process, refusal, tactile, toured, write_bag
from tactile_manipulation.msg import Touch
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from tactile_core.errors import TactileError
from tactile_core.images import encode_jpeg
from tactile_core.messages import header, image_message
from tactile_core.runtime import dds_environment
from tactile_core.share import shipped_names
from tactile_sim.gel.indenters import ball
from tactile_sim.gel.sensor import Load
from tactile_tools.rig import load_rig

RIGS = sorted(shipped_names("rig"))


def test_every_rig_loads_and_has_a_launch_file_and_a_view():
    assert sorted(path.name.split(".")[0] for path in (ROOT / "launch").glob("*.py")) == RIGS
    for name in RIGS:
        assert load_rig(name).options.view_file().is_file()


def test_overrides_reach_the_nodes_in_their_scope():
    rig = load_rig(
        "gripper", {"left.serial": "0123", "serial": "D2", "namespace": "/arm", "led_level": "7"}
    )
    nodes = {node.path: node for node in rig.nodes}
    assert (
        nodes["left/gel_driver"].parameters["serial"]
        == nodes["left/touch"].parameters["serial"]
        == "0123"
    )
    assert nodes["right/gel_driver"].parameters["serial"] == "D2"
    assert nodes["right/gel_driver"].parameters["led_level"] == 7
    assert rig.namespace_of(nodes["left/touch"]) == "/arm/left"


def test_a_rig_starts_in_part_and_reads_compressed_images():
    rig = load_rig("pick", {"only": "left,pick", "compressed": "true", "record": "new_bag"})
    touch, pick, _ = rig.nodes
    assert [node.path for node in rig.nodes] == ["left/touch", "pick", "recorder"]
    assert touch.parameters["image_topic"] == "image_raw/compressed"
    assert pick.parameters["depth_topic"] == "camera/depth/image_raw/compressedDepth"


def test_call_and_status_reach_a_running_rig_and_name_what_is_wrong():
    with process("run", "wrench"):
        assert "No wrench is arriving" in refusal("call", "wrench/zero")
        assert "takes no value" in refusal("call", "wrench/zero", "true")
        assert "Did you mean '/wrench/zero'" in refusal("call", "wrench/zreo")
        assert tactile("status")["/wrench"]["level"] == "warning"


def test_status_names_a_node_that_hangs(ros):
    ros.start("wrench")  # nothing spins it
    assert tactile("status")["/wrench"]["level"] == "silent"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["digt"], "Did you mean 'digit'"),
        (["digit", "seriel:=1"], "Did you mean 'serial'"),
        (["digit", "led_level:=bright"], "whole number from 0 to 15"),
        (["digit", "namespace:=a b"], "no namespace"),
        (["gripper", "lft.serial:=1"], "'lft'"),
        (["pick", "only:=comand_gate"], "Did you mean 'command_gate'"),
        (["replay", "path:=/no/such/file"], "does not exist"),
        (["touch", "record:=."], "already exists"),
    ],
)
def test_a_mistyped_rig_is_refused_in_one_line(words, cause):
    message = refusal("run", *words)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("touch:\n  ros__parameters:\n    slip_onn: 1", "Did you mean 'slip_on'"),
        ("touch:\n  ros_parameters:\n    slip_on: 1", "ros__parameters"),
        ("touch:\n  ros__parameters:\n    slip_on: 1\n    slip_on: 0", "twice"),
        ("/**:\n  ros__parameters:\n    rig_format: 2\ntouch:\n  ros__parameters:", "rig_format"),
    ],
)
def test_a_bad_rig_file_is_refused(tmp_path, text, cause):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(TactileError, match=cause):
        load_rig(tmp_path / "rig.yaml")


def test_a_node_refuses_an_unknown_ros_parameter():
    assert "Did you mean 'profile'" in refusal("node", "touch", "--ros-args", "-p", "profil:=digit")


def test_the_dds_profile_applies_unless_the_user_has_one():
    ours = dds_environment(environ={})
    assert ours["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith("fastdds.xml")
    assert dds_environment(environ=ours) == ours
    assert dds_environment(environ={"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}


def test_large_frames_cross_between_processes(ros):
    with process("node", "touch"):
        touches, images = ros.listen(Touch, "touch"), ros.publisher(Image, "image_raw")
        frame = np.full((960, 1280, 3), 90, np.uint8)
        ros.wait(lambda: images.publish(image_message(frame, header(0, "early"))) or touches)
        for index in range(40):
            images.publish(image_message(frame, header(index / 20, "gel")))
            ros.graph.spin_for(0.01)
        ros.wait(lambda: sum(touch.header.frame_id == "gel" for touch in touches) == 40)


def test_the_touch_node_explains_silence_and_bad_frames_and_recovers(ros):
    ros.node.create_publisher(Image, "camera/image", 1)
    ros.start("touch")
    ros.wait_for_status("touch", "Topics like it: /camera/image")
    touches, images = ros.listen(Touch, "touch"), ros.publisher(Image, "image_raw")
    free = gel().frame(None)
    images.publish(image_message(free, header(1, "gel"), "rainbow"))
    ros.wait_for_status("touch", "'rainbow'")
    images.publish(image_message(free, header(2, "gel")))
    ros.wait_for_status("touch", "OK")
    assert [touch.header.stamp.sec for touch in touches] == [2]


def test_a_node_started_in_contact_says_so_until_the_reference_is_renewed(ros):
    ros.start("touch", image_topic="cam/compressed")
    touches, images = ros.listen(Touch, "touch"), ros.publisher(CompressedImage, "cam/compressed")
    jpeg = encode_jpeg(gel().frame(Load(ball(0.004), 8e-4)), 95)
    ros.node.create_timer(
        0.03,
        lambda: images.publish(
            CompressedImage(header=header(len(touches) / 30, "gel"), format="jpeg", data=jpeg)
        ),
    )
    ros.wait_for_status("touch", "pressed since the start")
    ros.wait(lambda: len(touches) > 20)
    assert all(touch.touching and not touch.has_reference for touch in touches)
    assert ros.call("touch/renew_reference").success
    ros.wait(lambda: touches[-1].has_reference and not touches[-1].touching)


DISPLAYS = {
    "Image": Image,
    "MarkerArray": MarkerArray,
    "PointCloud2": PointCloud2,
    "Wrench": WrenchStamped,
    "RobotModel": String,
}
# A rig that runs without hardware, for each view.
VIEWS = {"gel": "simulated_gel", "gripper": "simulation"}
VIEWS |= dict.fromkeys(("workcell", "rgbd", "wrench"), "workcell")
VIEWS |= {"objects": "pick", "grasp": "pick", "tool_flow": "scoop", "peg": "peg", "cloth": "bed"}
VIEWS |= {"feet": "simulated_feet"}


def test_every_view_is_tried():
    assert set(VIEWS) == {load_rig(name).options.view for name in RIGS}


@pytest.mark.parametrize(("name", "rig"), VIEWS.items())
def test_a_view_matches_the_live_graph(ros, name, rig):
    view = yaml.safe_load((ROOT / "config" / "rviz" / f"{name}.rviz").read_text())[
        "Visualization Manager"
    ]
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    trees = ros.listen(TFMessage, "/tf"), ros.listen(TFMessage, "/tf_static", latched)
    heard = {}
    for display in view["Displays"]:
        if topic := display.get("Topic", display.get("Description Topic")):
            qos = QoSProfile(
                depth=topic["Depth"],
                reliability=ReliabilityPolicy[
                    topic["Reliability Policy"].upper().replace(" ", "_")
                ],
                durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
            )
            heard[topic["Value"]] = ros.listen(
                DISPLAYS[display["Class"].split("/")[1]], f"arm/{topic['Value']}", qos
            )
    ros.start(rig, namespace="arm")
    ros.wait(lambda: all(heard.values()) and any(trees))
    ros.graph.spin_for(0.3)
    parents = {
        t.child_frame_id: t.header.frame_id for tree in trees for m in tree for t in m.transforms
    }

    def root(frame):
        return root(parents[frame]) if frame in parents else frame

    for last in (messages[-1] for messages in heard.values()):
        if isinstance(last, String):
            frames = [link.get("name") for link in ElementTree.fromstring(last.data).iter("link")]
        else:
            frames = [shown.header.frame_id for shown in getattr(last, "markers", [last])]
        assert len({root(frame) for frame in (*frames, view["Global Options"]["Fixed Frame"])}) == 1


def test_overlays_are_drawn_only_for_a_subscriber(ros, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "tactile_perception.touch.node.draw_overlay", lambda rgb, _: drawn.append(1) or rgb
    )
    touches = ros.listen(Touch, "touch")
    ros.start("simulated_gel")
    ros.wait(lambda: len(touches) > 5)
    assert not drawn
    overlays = ros.listen(Image, "overlay")
    ros.wait(lambda: overlays and drawn)


def test_ctrl_c_leaves_a_valid_bag(ros, tmp_path):
    touches = ros.listen(Touch, "touch")
    with process("run", "simulated_gel", f"record:={tmp_path / 'bag'}") as child:
        ros.wait(lambda: len(touches) > 40)
        interrupt(child)
    found = tactile("inspect", tmp_path / "bag")
    assert (child.returncode, found["warnings"]) == (0, [])
    assert found["topics"]["/image_raw"]["count"] > 20


def test_a_bag_replays_to_its_end_on_its_own_clock(ros, tmp_path):
    bag = write_bag(tmp_path / "in", [rgb for rgb, _ in toured()[:60]])
    touches = ros.listen(Touch, "touch")
    nodes = ros.start("replay", path=bag, use_sim_time="true")
    ros.wait(lambda: nodes["gel_driver"].finished)
    assert (len(touches), touches[0].header.stamp.sec, touches[-1].touching) == (
        60,
        1_700_000_000,
        True,
    )
    assert nodes["touch"].now_s() == pytest.approx(1.7e9 + 59 / 30, abs=1e-3, rel=0)
