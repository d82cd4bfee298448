"""A policy on the frozen code, by Stable-Baselines3. Needs torch; no node imports it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import TRPO
from stable_baselines3 import A2C, PPO
from torch import Tensor, nn

from manipulation_policies.insertion.inputs import CODE, action_for, displacement_m
from manipulation_policies.insertion.network import HIDDEN
from manipulation_policies.insertion.policy import Encoder, Pushing
from tactile_core import training
from tactile_core.arrays import Array

_DISCOUNT = 0.97
_REWARD_UNIT = 100.0
_ROUND_STEPS = 3000
_WARM_SPREAD, _COLD_SPREAD = (0.27, 0.27, 0.1), (0.6, 0.6, 0.6)
ALGORITHMS: dict[str, tuple[Any, dict[str, Any]]] = {
    "trpo": (TRPO, {"target_kl": 0.005, "batch_size": 250, "n_critic_updates": 20}),
    "ppo": (PPO, {"target_kl": 0.02, "batch_size": 250, "learning_rate": 1e-4}),
    "a2c": (A2C, {"learning_rate": 1e-4, "normalize_advantage": True}),
}


class CodedEnv(gymnasium.Env[Array, Array]):
    """Any insertion environment, as the policy meets it: codes in, unit actions out."""

    observation_space = Box(-np.inf, np.inf, (CODE,))
    action_space = Box(-1, 1, (3,))

    def __init__(self, env: gymnasium.Env[Any, Array], encoder: Encoder, pushing: Pushing) -> None:
        self._env, self._encoder, self._pushing = env, encoder, pushing

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seen, info = self._env.reset()  # the caller seeds it, away from the seeds that are scored
        return self._coded(seen), info

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        seen, reward, seated, late, info = self._env.step(
            self._pushing.tempered(displacement_m(action), self._seen, self._out.get("remaining_m"))
        )
        # The last stage's reward would go on for ever; without that, dawdling pays better.
        return (
            self._coded(seen),
            float(reward) / (1 - _DISCOUNT * seated) / _REWARD_UNIT,
            seated,
            late,
            info,
        )

    def _coded(self, seen: Mapping[str, Array]) -> Array:
        self._seen, self._out = seen, self._encoder.run(seen)
        return self._out["code"]


class Learner:
    """A two-layer MLP, and the algorithm that improves it."""

    def __init__(self, algorithm: str, env: CodedEnv, seed: int, warm: bool) -> None:
        kind, options = ALGORITHMS[algorithm]
        shape = {"net_arch": list(HIDDEN), "activation_fn": nn.ReLU}
        self._agent = kind(
            "MlpPolicy",
            env,
            n_steps=_ROUND_STEPS,
            gamma=_DISCOUNT,
            policy_kwargs=shape,
            seed=seed,
            device="cpu",
            **options,
        )
        self._policy = policy = self._agent.policy
        self.actor = nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
        self.spread = _WARM_SPREAD if warm else _COLD_SPREAD

    @property
    def spread(self) -> tuple[float, ...]:
        """The deviation of each part of an action."""
        return tuple(self._policy.log_std.exp().tolist())

    @spread.setter
    def spread(self, values: tuple[float, ...]) -> None:
        self._policy.log_std.data = torch.tensor(values).log()

    def clone(self, codes: Array, meant_m: Array, schedule: training.Schedule) -> None:
        """A warm start from demonstrations."""
        inputs, truth = torch.from_numpy(codes), torch.from_numpy(action_for(meant_m)).float()

        def losses(rng: np.random.Generator) -> dict[str, Tensor]:
            rows = rng.integers(len(codes), size=256)
            return {
                "action": nn.functional.smooth_l1_loss(
                    self.actor(inputs[rows]), truth[rows], beta=0.2
                )
            }

        training.fit(self.actor, losses, schedule, None)

    def improve(self, steps: int, checkpoint: Path) -> None:
        """Learn for about this many steps, going on from `checkpoint` if it exists."""
        done = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, weights_only=True)
            self._policy.load_state_dict(saved["policy"])
            done = saved["steps"]
        while done < steps:
            self._agent.learn(_ROUND_STEPS, reset_num_timesteps=False)
            done += _ROUND_STEPS
            torch.save(
                {"policy": self._policy.state_dict(), "steps": done},
                checkpoint.with_suffix(".part"),
            )
            checkpoint.with_suffix(".part").replace(checkpoint)
