"""One node of each type that starts without a device, to be described or timed."""

from pathlib import Path
from typing import Any

from tactile_tools.rig import NodeSpec


def specimen(kind: str, scratch: Path) -> NodeSpec:
    """With its optional topics turned on. Its files are in `scratch`, and it opens no device."""
    absent, log = str(scratch / "absent"), scratch / "pads.csv"
    names = ",".join(f"s_{foot}_{channel}" for foot in (1, 2) for channel in range(16))
    log.write_text(f"time_s,{names}\n" + "".join(f"{n}{',0' * 32}\n" for n in range(60)))
    values: dict[str, dict[str, Any]] = {
        "gel_driver": {"serial": "absent", "parent_frame": "tool0"},
        "realsense": {"serial": "absent"},
        "force_torque": {"source": "robotiq", "port": absent},
        "pad_driver": {"port": absent},
        "pad_replay": {"path": str(log)},
        "recorder": {"bag": str(scratch / "bag"), "exclude": "."},
        "tool_flow": {"tool_flow_model": "pour-6d"},
        "insertion": {"peg_model": "simulated"},
        "bed_maker": {"bed_m": (-0.35, 0.35, -0.25, 0.25, 0.0)},
        "workcell": {"heap": 1},
        "command_gate": {
            "publish_pose": True,
            "gripper_joint": "finger_joint",
            "gripper_range": (0.0, 0.04),
        },
    }
    return NodeSpec(kind, kind, values.get(kind, {}))
