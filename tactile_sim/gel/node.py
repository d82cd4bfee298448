"""Simulated gels behind the same topics as real ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from tactile_core.geometry import quaternion_from_euler
from tactile_core.messages import header, transform_message
from tactile_core.node import TactileNode
from tactile_core.parameters import Parameters, parameter
from tactile_core.profiles import PROFILE_HELP, SensorProfile
from tactile_drivers.gel.frames import Frame
from tactile_drivers.gel.node import GelOutputParameters, GelPublisher
from tactile_drivers.image_topics import ImageTopics
from tactile_drivers.pacing import Pacer
from tactile_sim.gel.gripper import GripWorld
from tactile_sim.gel.scripts import Moment, tour
from tactile_sim.gel.sensor import SimulatedGel
from tactile_sim.gripper_server import JOINT, GripperServer


@dataclass(frozen=True)
class SimulationParameters(Parameters):
    fps: float = parameter(60.0, "Frames per simulated second.", unit="Hz", limits=(5, 240))
    seed: int = parameter(0, "Draws the object and the noise.", limits=(0, 2**31))


@dataclass(frozen=True)
class SimulatedGelParameters(GelOutputParameters, SimulationParameters):
    markers: bool = parameter(False, "Whether the gel has dots.")
    loop: bool = parameter(True, "Repeat the script; else end after one pass.")


class SimulatedSource:
    """A gel that is pressed, sheared, slid on and twisted."""

    name = "simulated gel"

    def __init__(self, params: SimulatedGelParameters) -> None:
        self._params = params
        self._gel = SimulatedGel(SensorProfile.load(params.profile), params.markers, params.seed)
        self._pacer, self._index = Pacer(), count(1)
        self._moments: Iterator[Moment] = iter(())

    def open(self) -> None:
        self._moments = tour(self._params.fps, self._params.seed)

    def read(self) -> Frame:
        moment = next(self._moments, None)
        if moment is None:
            if not self._params.loop:
                raise EOFError
            self.open()
            moment = next(self._moments)
        time_s = next(self._index) / self._params.fps
        return Frame(self._gel.frame(moment.load), self._pacer.wait(time_s), time_s)

    def close(self) -> None:
        """Nothing is held."""


class SimulatedGelDriver(GelPublisher[SimulatedGelParameters]):
    """The gel driver with a simulated source."""

    parameters_type = SimulatedGelParameters

    def __init__(self, name: str = "gel_driver", **options: Any) -> None:
        super().__init__(name, **options)
        self.start_frames(self.params, SimulatedSource(self.params), live=False)


@dataclass(frozen=True)
class SimulatedGripperParameters(SimulationParameters):
    profile: str = parameter("gelsight_mini", PROFILE_HELP)


class SimulatedGripper(TactileNode[SimulatedGripperParameters]):
    """Two gel fingers and an object that gets heavier. Under `use_sim_time` it drives /clock."""

    parameters_type = SimulatedGripperParameters
    sends_much = True

    def __init__(self, name: str = "gripper", **options: Any) -> None:
        super().__init__(name, **options)
        self._reset()
        self._time_s = 0.0
        self._images = {side: ImageTopics(self, f"{side}/image_raw") for side in ("left", "right")}
        self._joints = self.publisher(JointState, "joint_states")
        self._tf = self.publisher(TFMessage, "/tf")
        self._clock_out = self.clock_publisher()
        self._server = GripperServer(
            self, lambda gap_m, effort_n: self.world.command(gap_m, effort_n)
        )
        self.offer("reset", self._reset)
        self.every(1 / self.params.fps, self._step)

    def _reset(self) -> str:
        self.world = GripWorld(SensorProfile.load(self.params.profile), self.params.seed)
        return "The gripper is open and the object is back on its support."

    def close(self) -> None:
        self._server.close()

    def _step(self) -> None:
        self.world.step(1 / self.params.fps)
        self._time_s += 1 / self.params.fps
        now_s = self._time_s if self._clock_out else self.now_s()
        base = header(now_s, "gripper")
        if self._clock_out:
            self._clock_out.publish(Clock(clock=base.stamp))
        self._server.update(self.world.opening_m, self._time_s)
        self._joints.publish(
            JointState(header=base, name=[JOINT], position=[self.world.opening_m / 2])
        )
        for side, rgb in self.world.frames().items():
            self._images[side].publish(rgb, header(now_s, f"{side}_gel"))
        if self._tf.get_subscription_count():
            mounts = [
                transform_message(
                    base,
                    f"{side}_gel",
                    (0, sign * self.world.opening_m / 2, 0),
                    quaternion_from_euler(-math.pi / 2, 0, (1 + sign) * math.pi / 2),
                )
                for side, sign in (("left", 1), ("right", -1))
            ]
            self._tf.publish(TFMessage(transforms=mounts))
