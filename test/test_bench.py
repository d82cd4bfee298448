"""The benchmarks run, and feed what they time with input that it accepts. Nothing is timed here."""

import pytest
from support import tactile

from tactile_tools.bench.control import POLICIES, force_stop_figures, step_ms, working_figures
from tactile_tools.bench.features import FEATURES
from tactile_tools.bench.interfaces import node_figures, recorded, resting_figures


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_answers_through_each_interface(tmp_path, name):
    feature = FEATURES[name](1.0, tmp_path)
    assert feature.call(0) is not None
    assert node_figures(feature, inputs=3)["ms"] > 0
    if feature.recorded:
        bag = recorded(feature, 12, tmp_path / "bag")
        summary = tactile("eval", bag, "--out", tmp_path / "out", *feature.eval_arguments)
        assert tactile("inspect", tmp_path / "out" / "bag")["messages"] >= 8, summary
        assert (tmp_path / "out" / "results.csv").exists() == (name == "touch")  # no other gel


@pytest.mark.parametrize("name", ["grip", "guarded_move"])
def test_a_policy_is_measured_in_python_and_at_work(name):
    assert step_ms(POLICIES[name].kind, POLICIES[name].task) > 0
    assert working_figures(name, commands=10)["period_ms"] > 0


def test_a_force_stop_is_measured():
    assert force_stop_figures(stops=2)["ms"] > 0


def test_a_node_at_rest_is_measured():
    assert resting_figures("pad_replay")["memory_mb"] > 20
