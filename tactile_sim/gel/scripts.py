"""Scripted handling of an object on a gel, with the true slip at each frame."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tactile_core.arrays import Array
from tactile_core.friction import Friction
from tactile_sim.gel.fields import log_uniform
from tactile_sim.gel.indenters import Indenter, ball, random_indenter
from tactile_sim.gel.sensor import GelSensor, Load

SHEAR_PER_DEPTH = 0.5  # a typical gel holds until it is dragged this share of its indentation
TURN_RADIUS_M = 2.5e-3  # a turn strains the gel like a travel at this distance


@dataclass(frozen=True)
class Move:
    """A stretch of time over which the depth ramps to a value and the object moves steadily."""

    duration_s: float
    depth_m: float
    x_m: float = 0.0
    y_m: float = 0.0
    turn_rad: float = 0.0


@dataclass(frozen=True)
class Moment:
    """One instant of a script."""

    time_s: float
    load: Load | None
    slip_m_s: Array  # x, y, and the turn as travel at TURN_RADIUS_M
    strain: float  # shear as a share of what friction can hold

    @property
    def slipping(self) -> bool:
        """Whether the object slides, rather than creeps as the gel relaxes."""
        return bool(np.linalg.norm(self.slip_m_s) > 5e-4)


def play(
    indenter: Indenter,
    moves: Iterable[Move],
    fps: float,
    start: tuple[float, float, float] = (0.0, 0.0, 0.0),
    shear_per_depth: float = SHEAR_PER_DEPTH,
) -> Iterator[Moment]:
    """The frames of a script. `start` is x_m, y_m and angle_rad."""
    pose, depth_m, friction, index = np.array(start, float), 0.0, Friction(), 0
    for move in moves:
        frames = max(round(move.duration_s * fps), 1)
        step = np.array([move.x_m, move.y_m, move.turn_rad]) / frames
        for now_m in np.linspace(depth_m, move.depth_m, frames + 1)[1:]:
            depth_m, limit_m = float(now_m), float(now_m) * shear_per_depth
            pose = pose + step
            slid_m = friction.drag(step * (1, 1, TURN_RADIUS_M), limit_m)
            strain = float(np.linalg.norm(friction.strain_m)) / limit_m if limit_m else 0.0
            x_m, y_m, angle_rad = pose.tolist()
            shear_x_m, shear_y_m, twist_m = friction.strain_m.tolist()
            # Mindlin: the stuck middle shrinks from the rim inwards as the shear grows.
            stuck = max(1 - strain, 0.0) ** (2 / 3)
            load = Load(
                indenter,
                depth_m,
                x_m,
                y_m,
                angle_rad,
                (shear_x_m, shear_y_m),
                twist_m / TURN_RADIUS_M,
                stuck,
            )
            # Skin that springs back as a still object lifts off is not the object slipping.
            slip_m_s = slid_m * fps * (step.any() and depth_m > 0)
            yield Moment(index / fps, load if depth_m > 0 else None, slip_m_s, strain)
            index += 1


def tour(fps: float, seed: int = 0) -> Iterator[Moment]:
    """Eight seconds: rest, press, press harder, shear, slide, twist, lift."""
    rough = ball(0.009, 1.3).textured(np.random.default_rng(seed), 6e-5, 9e-4)
    firm_m = 9e-4
    moves = [
        Move(1.0, 0.0),
        Move(0.4, 5e-4),
        Move(0.4, 5e-4),
        Move(0.4, firm_m),
        Move(0.4, firm_m, y_m=3e-4),
        Move(0.4, firm_m, y_m=-3e-4),
        Move(0.5, firm_m),
        Move(1.0, firm_m, x_m=5e-3),
        Move(1.0, firm_m),
        Move(1.0, firm_m, turn_rad=1.2),
        Move(0.8, firm_m),
        Move(0.3, 0.0),
        Move(0.4, 0.0),
    ]
    return play(rough, moves, fps, start=(-2.5e-3, 0.0, 0.0))


def random_clip(
    seed: int, markers: bool | None = None
) -> tuple[GelSensor, Array, Iterator[tuple[Array, Moment]]]:
    """A random sensor, its reference, and about two seconds of handling under flickering light."""
    rng = np.random.default_rng(seed)
    sensor = GelSensor.random(rng, markers=markers)
    indenter = random_indenter(rng)
    rough = rng.random() < 0.6
    if rough:
        grain_m = log_uniform(rng, 5e-4, 1.5e-3)
        indenter = indenter.textured(rng, grain_m * rng.uniform(0.03, 0.1), grain_m)
    depth_m = rng.uniform(3e-4, 1.1e-3)
    shear_per_depth = rng.uniform(0.3, 0.5)
    moves = [Move(log_uniform(rng, 0.04, 0.5), depth_m), Move(0.15, depth_m)]
    for _ in range(3):
        kind, duration_s = rng.random(), log_uniform(rng, 0.12, 0.6)
        heading = rng.uniform(0, 2 * math.pi)
        way = np.array([math.cos(heading), math.sin(heading), 0.0])
        if rough and rng.random() < 0.3:  # a smooth thing may look the same at every angle
            way = np.array([0, 0, rng.choice([-1, 1]) / TURN_RADIUS_M])
        if kind < 0.2:
            depth_m = rng.uniform(3e-4, 1.1e-3)
            moves.append(Move(duration_s, depth_m))
        elif kind < 0.6:
            reach = way * depth_m * shear_per_depth * rng.uniform(0.3, 0.98)
            moves += [Move(duration_s / 2, depth_m, *(side * reach)) for side in (1, -1)]
        else:
            travel_m = min(log_uniform(rng, 0.002, 0.04) * duration_s, 0.005)
            moves += [Move(duration_s, depth_m, *(way * travel_m)), Move(0.3, depth_m)]
    moves.append(Move(log_uniform(rng, 0.05, 0.4), 0.0))
    x_m, y_m = rng.uniform(-0.003, 0.003, 2)
    fps = int(rng.choice([25, 30, 60]))
    moments = play(indenter, moves, fps, (x_m, y_m, rng.uniform(0, 7)), shear_per_depth)
    flicker = rng.choice([0, 0.01, 0.08])
    frames = ((sensor.render(m.load, 1 + rng.normal(0, flicker))[0], m) for m in moments)
    return sensor, sensor.render()[0], frames
