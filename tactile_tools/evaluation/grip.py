"""The grip policy over a recording of two fingers. Open loop: the recording cannot react."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from manipulation_policies.grip.node import command_message
from manipulation_policies.grip.policy import GripPolicy, GripState
from tactile_core.errors import TactileError
from tactile_perception.touch.results import TactileResult
from tactile_tools.report.page import Section, Timeline

_NOMINAL_OPENING_M = 0.05  # only changes of the opening mean anything here


class GripReplay:
    """Starts whenever both fingers touch, on a gripper that obeys at once."""

    def __init__(self, fingers: Sequence[str]) -> None:
        self._policy = GripPolicy(fingers)
        self._touching = dict.fromkeys(fingers, False)
        self._opening_m = _NOMINAL_OPENING_M
        self._squeeze = Timeline("squeeze beyond first contact (mm)")
        self.section = Section("Grip policy (open loop)", timelines=[self._squeeze])

    def add(self, finger: str, result: TactileResult, time_s: float) -> Any:
        """Take a finger's result; return the `EndEffectorCommand` that follows, if any."""
        policy, now_s = self._policy, result.stamp_s
        self._touching[finger] = result.touch.touching
        if policy.state is GripState.LOST:
            policy.stop()
            self._opening_m = _NOMINAL_OPENING_M
        policy.sense_touch(finger, result.touch.touching, now_s)
        policy.sense_slip(finger, result.slip.slipping, now_s)
        policy.sense_opening(self._opening_m, now_s)
        if all(self._touching.values()):
            with suppress(TactileError):  # the other finger is stale
                policy.start(now_s)
        command = policy.step(now_s)
        self._opening_m = command.opening_m if command else self._opening_m
        self._squeeze.add(time_s, (_NOMINAL_OPENING_M - self._opening_m) * 1e3)
        return command and command_message(command, policy.settings.max_effort_n, "eval", now_s)
