"""Small tasks with known answers, and rollouts of them."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

import decisiongym as dg
from decisiongym import authoring as kit
from decisiongym.agents.ppo.collector import Collector, Wiring

TINY = {"lanes": 8, "n_steps": 12, "width": 16, "embedding": 8}


class EchoParams(NamedTuple):
    parts: int
    terminates: bool
    broken_from: int


@kit.kernel
def _reset(params, lane):
    lane.cue = kit.below(lane, 3)


@kit.kernel
def _step_discrete(params, lane, actions, rewards):
    rewards[0] = actions[0] == lane.cue
    return _finish(params, lane, rewards)


@kit.kernel
def _step_parts(params, lane, actions, rewards):
    for part in range(params.parts):
        rewards[0] += max(1 - abs(actions[0, part] - lane.cue - part), 0) / params.parts
    return _finish(params, lane, rewards)


@kit.kernel
def _finish(params, lane, rewards):
    lane.total += 1
    if lane.total >= params.broken_from:
        rewards[0] = np.nan
    lane.cue = kit.below(lane, 3)
    return kit.TERMINATED if params.terminates and lane.steps == 5 else kit.RUNNING


@kit.kernel
def _observe(params, lane, out):
    for cue in range(3):
        out[0, cue] = cue == lane.cue
    out[0, 3] = lane.steps / 5


@dataclass(frozen=True)
class EchoOptions(kit.TaskOptions):
    actions: str = kit.option("discrete", "discrete, several or box.")
    masks: bool = kit.option(False, "Whether to forbid the action that equals the cue, and the last one.")
    terminates: bool = kit.option(False, "Whether the fifth step is terminal, rather than cut off.")
    broken_from: int = kit.option(2**62, "The step of a lane from which rewards are NaN.")


class Echo(kit.Task[EchoOptions]):
    """Five steps, each of which pays 1 for repeating a cue of 0, 1 or 2. A second component must be one more."""

    def prepare(self):
        kinds = {
            "discrete": spaces.Discrete(4),
            "several": spaces.MultiDiscrete([3, 4], start=[0, 1]),
            "box": spaces.Box(-1, 4, (2,)),
        }
        self.action_space, self.horizon = kinds[self.options.actions], 5

    @functools.cached_property
    def rules(self):
        params = EchoParams(2, self.options.terminates, self.options.broken_from)
        step = _step_discrete if self.options.actions == "discrete" else _step_parts
        return kit.Rules(kit.lane_type(("cue", np.int64), ("total", np.int64)), params, _reset, step)

    @functools.cached_property
    def forms(self):
        return {"state": kit.Form(spaces.Box(0, 1, (4,)), _observe)}

    def action_masks(self, states):
        return (np.arange(4) != states["cue"][:, None]) & (np.arange(4) < 3) if self.options.masks else None


def collected(name, task, **settings):
    """An agent that has learned a little, and a rollout of it that begins in the middle of the episodes."""
    agent = dg.make_agent(name, task, **TINY | settings).learn(200)
    simulator = dg.make_simulator(agent.training_task(), 8)
    network_by_seat = np.tile(np.arange(simulator.task.seats), (8, 1))
    collector = Collector(agent.policy, simulator, 12, Wiring(network_by_seat, agent._critic_view, None, True, False))
    collector.begin(0)
    rng = np.random.default_rng(0)
    collector.collect(rng, 0.9)
    return agent, collector.collect(rng, 0.9)[0]


def weights_of(agent):
    return np.concatenate([array.ravel() for array in agent.parameters()["weights"].values()])
