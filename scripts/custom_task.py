"""A task of your own: two carts must meet on a ring. docs/your-own-task.md explains it."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym import authoring as kit


class RingParams(NamedTuple):
    cells: int


@kit.kernel
def reset(params, lane):
    lane.place[0] = kit.below(lane, params.cells)
    lane.place[1] = (lane.place[0] + params.cells // 2) % params.cells


@kit.kernel
def step(params, lane, actions, rewards):
    for seat in range(2):
        if kit.uniform(lane) < 0.9:  # A wheel slips now and then.
            lane.place[seat] = (lane.place[seat] + actions[seat] - 1) % params.cells
        rewards[seat] = -1.0
    return kit.TERMINATED if lane.place[0] == lane.place[1] else kit.RUNNING


@kit.kernel
def observe(params, lane, out):
    for seat in range(2):
        out[seat, 0] = (1 + lane.place[seat]) / params.cells
        out[seat, 1] = (lane.place[1 - seat] - lane.place[seat]) % params.cells / params.cells


@dataclass(frozen=True)
class RingOptions(kit.TeamOptions):
    cells: int = kit.option(24, "The ring's length.")


class Ring(kit.TeamTask):
    """Each step costs 1 until the carts share a cell."""

    Options = RingOptions
    seats = 2

    def prepare(self):
        self.action_space, self.horizon = spaces.Discrete(3), 30

    @functools.cached_property
    def rules(self):
        return kit.Rules(kit.lane_type(("place", np.int64, (2,))), RingParams(self.options.cells), reset, step)

    @functools.cached_property
    def forms(self):
        return {"state": kit.Form(spaces.Box(0, 1, (2,)), observe, privileged=True)}


kit.register_task("my-lab/Ring-v0", Ring)

if __name__ == "__main__":
    import decisiongym as dg

    for name, outcome in kit.check_conformance("my-lab/Ring-v0").items():
        print(f"{name}: {outcome}")
    arena = {"id": "my-lab/Ring-v0", "agents": ["random", {"name": "ippo-naht", "steps": 50_000}]}
    for row in dg.compare({"seeds": 2, "env": arena}, "runs/ring")["rows"]:
        print(f"{row['agent']} {row['score']:.1f}")
