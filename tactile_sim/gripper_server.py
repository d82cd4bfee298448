"""A simulated gripper behind ros2_control's parallel gripper action."""

from collections.abc import Callable
from typing import Any

from control_msgs.action import ParallelGripperCommand
from rclpy.action.server import ActionServer, CancelResponse, GoalResponse

from tactile_core.node import TactileNode

JOINT = "finger_joint"  # one finger's distance from the middle, so half the gap
_TOLERANCE_M = 2e-5
_STALLED_AFTER_S = 0.3


class GripperServer:
    """As the real controller: a new goal preempts, a cancel holds still, and a stall aborts."""

    def __init__(self, node: TactileNode[Any], command: Callable[[float, float], None]) -> None:
        """`command` takes the gap in metres and the most force in newtons."""
        self._command = command
        self._goal: Any = None
        self._results: dict[bytes, Any] = {}
        self._gap_m = self._wanted_m = self._still_at_m = self._moved_s = self._now_s = 0.0
        self._server = ActionServer(
            node,
            ParallelGripperCommand,
            "gripper_controller/gripper_cmd",
            self._conclude,
            goal_callback=lambda goal: (
                GoalResponse.ACCEPT if len(goal.command.position) == 1 else GoalResponse.REJECT
            ),
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=2,
        )

    def _begin(self, goal: Any) -> None:
        self._end()
        command = goal.request.command
        self._goal, self._wanted_m, self._moved_s = goal, 2 * command.position[0], self._now_s
        self._command(self._wanted_m, command.effort[0] if command.effort else 0.0)

    def update(self, gap_m: float, now_s: float) -> None:
        """Take the fingers' state, and end the goal if it is over."""
        self._gap_m, self._now_s = gap_m, now_s
        if abs(gap_m - self._still_at_m) > _TOLERANCE_M:
            self._still_at_m, self._moved_s = gap_m, now_s
        if self._goal and self._goal.is_cancel_requested:
            self._command(gap_m, 0.0)
            self._end()
        elif abs(gap_m - self._wanted_m) < _TOLERANCE_M:
            self._end(reached_goal=True)
        elif now_s - self._moved_s > _STALLED_AFTER_S:
            self._end(stalled=True)

    def _end(self, **flags: bool) -> None:
        goal, self._goal = self._goal, None
        if goal:
            self._results[bytes(goal.goal_id.uuid)] = ParallelGripperCommand.Result(**flags)
            goal.execute()

    def _conclude(self, goal: Any) -> Any:
        result = self._results.pop(bytes(goal.goal_id.uuid))
        (
            goal.canceled
            if goal.is_cancel_requested
            else goal.succeed
            if result.reached_goal
            else goal.abort
        )()
        return result

    def close(self) -> None:
        """Release the action server."""
        self._server.destroy()
