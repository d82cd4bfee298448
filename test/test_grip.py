import numpy as np
import pytest
from support import tactile
from tactile_manipulation.msg import EndEffectorCommand

from manipulation_policies.grip.policy import GripPolicy, GripState
from tactile_core.errors import TactileError


class Hand:
    """A gripper that obeys at once, around a 30 mm object."""

    def __init__(self):
        self.policy, self.now_s, self.opening_m = GripPolicy(["a", "b"]), 0.0, 0.035

    def run(self, duration_s, slip=False, fingers="ab", width_m=0.03):
        command = None
        for _ in range(round(duration_s * 100)):
            self.now_s += 0.01
            for finger in fingers:
                self.policy.sense_touch(finger, self.opening_m <= width_m, self.now_s)
                self.policy.sense_slip(finger, slip, self.now_s)
            self.policy.sense_opening(self.opening_m, self.now_s)
            if command := self.policy.step(self.now_s):
                assert command.opening_m <= self.opening_m
                self.opening_m = command.opening_m
        return command


@pytest.fixture
def hand():
    hand = Hand()
    assert hand.run(0.5) is None
    hand.policy.start(hand.now_s)
    return hand


def test_it_does_not_start_without_fresh_sensors():
    with pytest.raises(TactileError, match="a touch"):
        Hand().policy.start(0.0)


def test_it_closes_to_a_preload_and_tightens_to_its_limit(hand):
    assert hand.run(2).opening_m == pytest.approx(0.0294, abs=1.1e-4)
    limit = hand.run(5, slip=True)
    assert (limit.state, limit.opening_m) == (GripState.AT_LIMIT, pytest.approx(0.027, abs=1.1e-4))
    hand.policy.start(hand.now_s)
    assert hand.run(2, slip=True).opening_m == limit.opening_m


def test_a_stale_finger_holds_the_opening(hand):
    hand.run(2)
    held = hand.run(0.3, slip=True, fingers="a")
    assert held.stale == ("b touch", "b slip")
    assert hand.run(2, slip=True, fingers="a").opening_m == held.opening_m > 0.028


def test_it_gives_up_on_nothing_and_does_not_chase_a_lost_object(hand):
    held_m = hand.run(2).opening_m
    lost = hand.run(2, width_m=0)
    assert (lost.state, lost.opening_m) == (GripState.LOST, held_m)
    hand.policy.start(hand.now_s)
    assert hand.run(5, width_m=0).state is GripState.EMPTY


@pytest.mark.parametrize("seed", range(20))
def test_no_sensor_history_makes_it_open(hand, seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        hand.now_s += rng.choice([0, 0, 0, -5, 5])
        hand.run(
            rng.uniform(0.01, 0.4),
            rng.random() < 0.5,
            rng.choice(["ab", "a", ""]),
            rng.uniform(0.02, 0.04),
        )
    assert hand.opening_m >= 0.001


def test_the_node_is_silent_until_started_and_after_a_stop(ros):
    commands = ros.listen(EndEffectorCommand, "end_effector_command")
    world = ros.start("simulation")["gripper"].world
    ros.wait(lambda: world.time_s > 1)
    assert not commands
    assert ros.call("grip/start").success
    ros.wait(lambda: commands)
    assert world.opening_m == pytest.approx(0.036)  # the gate is still shut
    assert ros.call("grip/stop").success
    ros.graph.spin_for(0.2)
    commands.clear()
    ros.graph.spin_for(0.3)
    assert not commands


def test_the_demo_catches_the_object_and_drops_it_with_the_policy_off(tmp_path):
    outcome = tactile("demo", "grip", "--out", tmp_path)
    assert (outcome["policy_on"], outcome["policy_off"]) == ("held", "fell")
    assert "slip begins" in (tmp_path / "report.html").read_text()
    topics = tactile("inspect", tmp_path / "bag")["topics"]
    assert topics["/left/image_raw"]["count"] > 200
    assert topics["/end_effector_command"]["count"] > 100


def test_scoring_tells_the_policy_from_its_baseline():
    rates = [
        tactile("score", "grip", "--episodes", 2, "--policy", p)["success_rate"]
        for p in ("default", "off")
    ]
    assert rates == [1.0, 0.0]
