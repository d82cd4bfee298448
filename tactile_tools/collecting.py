"""`tactile collect`: touch and no-touch examples from a live sensor, with prompts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.images import image_rgb, write_png
from tactile_core.messages import image_type
from tactile_core.runtime import Graph
from tactile_tools.outputs import claim_folder

_PATIENCE_S = 5.0
_PROMPTS = {
    "no_touch": "Leave the gel free; you may move the sensor about. Press Enter to record.",
    "touch": "Press something on the gel and keep it there, varying place and force. Press Enter.",
}


def collect(
    out: Path,
    topic: str,
    count: int,
    period_s: float,
    overwrite: bool,
    ask: Callable[[str], Any] = input,
) -> dict[str, Any]:
    """Fill `out` with what `tactile train touch` reads: `count` frames of each class."""
    with Graph(sends_much=False) as graph:
        heard: list[Any] = []
        kind = image_type(topic)
        graph.add(Node, "collect").create_subscription(
            kind, topic, heard.append, qos_profile_sensor_data
        )

        def next_frame(after_s: float) -> Array:
            graph.spin_for(after_s)
            heard.clear()  # frames from before the prompt may show the other class
            if not graph.spin(lambda: bool(heard), timeout_s=_PATIENCE_S):
                raise TactileError(
                    f"No frame arrives on {topic}. Start the sensor's rig, or give --topic."
                )
            return image_rgb(heard[-1])

        next_frame(0.0)
        claim_folder(out, ("reference.png", *_PROMPTS), overwrite)
        for name, prompt in _PROMPTS.items():
            try:
                ask(prompt)
            except EOFError:
                raise TactileError("This command asks questions. Run it in a terminal.") from None
            graph.spin_for(0.2)
            (out / name).mkdir()
            files = [out / name / f"{index:04d}.png" for index in range(count)]
            for file in [out / "reference.png", *files] if name == "no_touch" else files:
                write_png(file, next_frame(period_s))
    return {"frames": 2 * count, "next": f"tactile train touch {out} --out DIR"}
