"""Steps of insertion to learn from, simulated or from bags."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from manipulation_policies.insertion.inputs import SENSES
from manipulation_policies.insertion.network import FLOW_PX
from manipulation_policies.insertion.objectives import kinematic_flow
from manipulation_policies.insertion.senses import SenseTopics
from tactile_core.arrays import Array
from tactile_core.depth import Intrinsics, message_depth_m
from tactile_core.errors import TactileError
from tactile_core.insertion import IMAGE_PX, PERIOD_S
from tactile_drivers.recordings.bags import Bag, Losses
from tactile_drivers.recordings.poses import topics_named
from tactile_sim.peg.camera import LENS, SIDE_PX, WristCamera
from tactile_sim.peg.env import PegEnv
from tactile_sim.peg.world import PegTask
from tactile_tools.insertions import BagSenses

SHARD_STEPS = 500
TRAINING_SEEDS = 2**32  # and on; `tactile score` takes none so large
_UNKNOWN = np.full(3, np.nan)
Step = dict[str, Array]


def _episode(env: PegEnv, rng: np.random.Generator) -> list[Step]:
    """The demonstrator misjudges the hole for a while, so that there is contact to learn from."""
    seen, steps = env.reset(seed=int(rng.integers(TRAINING_SEEDS, 2**62)))[0], list[Step]()
    world, lens = env.world, LENS.resized((SIDE_PX,) * 2, (IMAGE_PX,) * 2)
    misjudged_m, lasting = rng.normal(0, rng.choice((0.001, 0.002, 0.006)), 2), rng.integers(25, 90)
    tremor_m, ended = rng.uniform(0.0002, 0.0008), False
    while not ended:
        misjudged_m = 0.99 * misjudged_m + rng.normal(0, 0.0003, 2)
        wanted_m = world.demonstrated_m(misjudged_m * (len(steps) < lasting)) + rng.normal(
            0, tremor_m, 3
        ) * (1, 1, 0.5)
        meant_m, tool, mount = world.demonstrated_m(), world.tool, world.camera.mount
        # A new look for every image, or episodes could be learnt by heart.
        world.camera = WristCamera(rng)
        later, _, seated, late, _ = env.step(wanted_m)
        tools = (tool, world.tool)
        flow = kinematic_flow(seen["depth_m"], lens, [pose @ mount for pose in tools], tools)
        steps.append(
            seen
            | {
                "moved_m": wanted_m,
                "meant_m": meant_m,
                "flow": flow,
                "next_wrench": later["wrenches"][-1],
            }
        )
        seen = later
        # It goes on to press on the bottom, which is how success feels.
        ended = late or len(steps) > 150 or (seated and rng.random() < 0.15)
    last_m = np.array([step["motion"][:3] for step in steps[-10:]])
    end_m = np.append(last_m[:, :2].mean(0), last_m[:, 2].min())  # the peg rattles in the hole
    return [
        step | {"remaining_m": end_m - step["motion"][:3] if seated else _UNKNOWN} for step in steps
    ]


def columns(steps: Sequence[Step], senses: Sequence[str]) -> dict[str, Array]:
    """Stacked, without the senses that are not wanted."""
    unwanted = {key for sense, key in SENSES.items() if sense not in senses}
    kinds = {key: np.uint8 if key == "rgb" else np.float32 for key in steps[0].keys() - unwanted}
    return {key: np.array([step[key] for step in steps], kind) for key, kind in kinds.items()}


def simulated_steps(task: PegTask, senses: Sequence[str], seed: int) -> dict[str, Array]:
    """`SHARD_STEPS` of them."""
    env, rng, steps = PegEnv(**task.values_of(PegTask)), np.random.default_rng(seed), list[Step]()
    while len(steps) < SHARD_STEPS:
        steps += _episode(env, rng)
    return columns(steps[-SHARD_STEPS:], senses)


def recorded_steps(
    path: Path, topics: SenseTopics, senses: Sequence[str], seated: bool, losses: Losses
) -> list[Step]:
    """Without depth there is no flow, and unless the bag ends `seated` there is no goal."""
    bag = Bag(path)
    lens = _depth_lens(bag, topics)
    recording = BagSenses(bag, topics, [*senses, *(["depth"] if lens else [])], losses)
    steps = list(_paired(recording, topics, lens))
    if not steps:
        raise TactileError(f"{path} holds no usable step. {' '.join(losses.summary())}")
    end_m = steps[-1]["motion"][:3]
    return [
        step | {"remaining_m": end_m - step["motion"][:3] if seated else _UNKNOWN} for step in steps
    ]


def _depth_lens(bag: Bag, topics: SenseTopics) -> Intrinsics | None:
    if not topics_named(
        bag, topics.depth_topic, "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
    ):
        return None
    infos = bag.records(topics_named(bag, topics.camera_topic, "sensor_msgs/msg/CameraInfo")[:1])
    return next((Intrinsics.from_message(record.decode()) for record in infos), None)


def _paired(recording: BagSenses, topics: SenseTopics, lens: Intrinsics | None) -> Iterator[Step]:
    for now, later in pairwise(recording):
        if not 0 < later.stamp_s - now.stamp_s < 3 * PERIOD_S:
            continue
        flow = np.full((FLOW_PX, FLOW_PX, 2), np.nan)
        share = PERIOD_S / (later.stamp_s - now.stamp_s)
        if lens:
            cameras = [
                recording.tree.lookup(topics.base_frame, now.frame_id, s.stamp_s)
                for s in (now, later)
            ]
            flow = share * kinematic_flow(
                message_depth_m(now.depth), lens, cameras, (now.tool, later.tool)
            )
        moved_m = share * (later.tool.position_m - now.tool.position_m)
        yield now.seen | {
            "moved_m": moved_m,
            "meant_m": moved_m,
            "flow": flow,
            "next_wrench": later.seen["wrenches"][-1],
        }
