"""What every simulated robot's node shares: its clock, its tick and its twist input."""

from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from tactile_core.arrays import Array
from tactile_core.errors import TactileError
from tactile_core.geometry import Pose
from tactile_core.messages import header, transform_message, xyz
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters
from tactile_core.stamps import seconds
from tactile_sim.workcell.controller import TWIST_TIMEOUT_S

TICK_S = 0.01
BASE, TOOL, CAMERA = "base_link", "tool0", "camera_optical_frame"


def usable(command: Any, values: Array) -> Array:
    """The values of a command, if the robot may obey it."""
    if command.header.frame_id != BASE or not np.isfinite(values).all():
        raise TactileError(f"Commands must be finite and in {BASE}.")
    return values


class SimulatedRobotNode[P: Parameters](TactileNode[P]):
    """Advances 10 ms every 10 ms. Under `use_sim_time` it drives /clock."""

    sends_much = True

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._ticks = 0
        self._clock_out = self.clock_publisher()
        self.tf = self.publisher(TFMessage, "/tf")
        self._twist, self._twist_until_s = np.zeros(6), 0.0
        self.every(TICK_S, self.tick)

    @property
    def time_s(self) -> float:
        """Simulated time."""
        return self._ticks * TICK_S

    def follow_twists(self) -> None:
        """Obey `twist_cmd` as Servo does."""
        self.subscribe(TwistStamped, "twist_cmd", self._on_twist, required=False)

    def _on_twist(self, command: TwistStamped) -> None:
        twist = usable(command, xyz(command.twist.linear, command.twist.angular))
        if abs(self.now_s() - seconds(command.header.stamp)) < TWIST_TIMEOUT_S:
            self._twist, self._twist_until_s = twist, self.time_s + TWIST_TIMEOUT_S

    def tick(self) -> None:
        """Advance, and publish what is due."""
        self.advance(self._twist * (self.time_s < self._twist_until_s))
        self._ticks += 1
        now_s = self.time_s if self._clock_out else self.now_s()
        if self._clock_out:
            self._clock_out.publish(Clock(clock=header(now_s, "").stamp))
        self.publish(now_s)

    def advance(self, twist: Array) -> None:
        """Run the world for a tick."""
        raise NotImplementedError

    def publish(self, now_s: float) -> None:
        """Send the sensors' readings."""
        raise NotImplementedError

    def due(self, rate_hz: float) -> bool:
        """Whether this tick has a sample of that rate."""
        return int(self.time_s * rate_hz + 1e-6) > int((self.time_s - TICK_S) * rate_hz + 1e-6)

    def publish_frames(self, now_s: float, poses: dict[str, Pose]) -> None:
        """Frames in the base frame."""
        stamp = header(now_s, BASE)
        frames = [
            transform_message(stamp, name, p.position_m, p.quaternion) for name, p in poses.items()
        ]
        self.tf.publish(TFMessage(transforms=frames))
