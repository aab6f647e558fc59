"""A task of your own: two carts must meet on a ring. docs/your-own-task.md explains it."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

import decisiongym as dg
from decisiongym import authoring as kit

GRIP = 0.9  # The chance that a cart moves as it is told. Otherwise its wheels slip, and it stays.


@dataclass(frozen=True)
class RingOptions(kit.TeamOptions):
    cells: int = kit.option(24, "The number of cells around the ring.")


class RingParams(NamedTuple):
    cells: int


class RingLane(kit.Lane):
    place: np.ndarray = kit.stored(np.int64, 2)  # Each cart's cell.


@kit.kernel
def reset(params: RingParams, lane: RingLane) -> None:
    lane.place[0] = kit.below(lane, params.cells)
    lane.place[1] = (lane.place[0] + params.cells // 2) % params.cells


@kit.kernel
def step(params: RingParams, lane: RingLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    for seat in range(2):
        if kit.uniform(lane) < GRIP:
            lane.place[seat] = (lane.place[seat] + actions[seat] - 1) % params.cells
        rewards[seat] = -1.0
    return kit.TERMINATED if lane.place[0] == lane.place[1] else kit.RUNNING


@kit.kernel
def observe(params: RingParams, lane: RingLane, out: np.ndarray) -> None:
    for seat in range(2):
        gap = (lane.place[1 - seat] - lane.place[seat]) % params.cells
        out[seat, 0] = (1 + lane.place[seat]) / params.cells
        out[seat, 1] = gap / params.cells


def best_return(cells: int, horizon: int) -> float:
    """Backward induction over the gap from our cart to that of a partner who plays at random."""
    partner_moves = {-1: GRIP / 3, 0: 1 - 2 * GRIP / 3, 1: GRIP / 3}
    value = np.zeros(cells)
    for _ in range(horizon):
        value[0] = 0.0  # The carts have met.
        after_our_move = sum(chance * np.roll(value, -move) for move, chance in partner_moves.items())
        by_action = [GRIP * np.roll(after_our_move, move) + (1 - GRIP) * after_our_move for move in (-1, 0, 1)]
        value = np.max(by_action, axis=0) - 1
    return float(value[cells // 2])


class Ring(kit.TeamTask[RingOptions]):
    """Each cart goes back, stays or goes forward. Every step costs 1, until the carts share a cell."""

    seats = 2

    def prepare(self) -> None:
        self.action_space = spaces.Discrete(3)
        self.horizon = 30

    @functools.cached_property
    def rules(self) -> kit.Rules:
        return kit.Rules(RingLane.dtype(), RingParams(self.options.cells), reset, step)

    @functools.cached_property
    def forms(self) -> dict[str, kit.Form]:
        return {"state": kit.Form(spaces.Box(0, 1, (2,)), observe, privileged=True)}

    def reference(self) -> kit.Reference | None:
        if self.options.partners not in (None, "default") or self.controlled_counts != (1,):
            return None  # The optimum below is that of one cart beside the default partner.
        value = best_return(self.options.cells, self.horizon)
        return kit.Reference(value, "optimum", "By dynamic programming, beside a partner who plays at random.")


kit.register_task("my-lab/Ring-v0", Ring)

if __name__ == "__main__":
    for name, outcome in kit.check_conformance("my-lab/Ring-v0").items():
        print(f"{name}: {outcome}")
    env = {"id": "my-lab/Ring-v0", "agents": ["random", {"name": "ippo-naht", "steps": 50_000}]}
    for row in dg.compare({"seeds": 2, "env": env}, "runs/ring")["rows"]:
        print(f"{row['agent']} {row['score']:.1f} ({row['reference_kind']} {row['reference']:.1f})")
