"""POMCP (Silver and Veness, 2010): Monte-Carlo tree search over histories, from particles of the belief."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, cast

import numpy as np
from pydantic import Field

from decisiongym.agents.mepomdp.belief_agent import BeliefAgent
from decisiongym.agents.mepomdp.qmdp import check_q_values_fit, q_values
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.options import NonNegative, option
from decisiongym.core.streams import below, draw, uniform
from decisiongym.core.task import Task
from decisiongym.envs.common.tabular.limits import MOST_STEPS
from decisiongym.envs.mepomdp import rules
from decisiongym.envs.mepomdp.rules import ModelLane, SamplingParams

_NO_NODE = 0  # The root, which is nobody's child.
_MOST_TREE_ACTIONS = 50_000_000
_NEGLIGIBLE_WEIGHT = 0.01  # Of a step's reward, where the default depth ends.
_TREE_COST = 15  # Of a simulation's way through the tree, in steps of the model.
_STEPS_PER_CALL = 2_000_000  # Of the kernel, between which Ctrl-C takes effect.


@dataclass(frozen=True)
class POMCPSettings:
    """The settings of ``pomcp``."""

    simulations: Annotated[int, Field(ge=1, le=10_000_000)] = option(1000, "Simulations for each decision.")
    depth: Annotated[int, Field(ge=1, le=MOST_STEPS)] | None = option(
        None, "The most steps of a simulation. None: up to the horizon, or until the discount's weight is below 0.01."
    )
    exploration: NonNegative | None = option(
        None, "UCB's constant, in the units of the return. None: the range of a step's expected reward."
    )
    leaf: Literal["rollout", "mdp"] = option(
        "rollout", "What values a new history: random actions, or the optimum if the states were seen from there on."
    )


class Planning(NamedTuple):
    """What a decision is given."""

    model: SamplingParams
    discount: float
    exploration: float
    has_horizon: bool
    depth: int
    state_values: np.ndarray
    """The fully observed optimum by steps taken and state, or no row if leaves are valued by rollouts."""


class Tree(NamedTuple):
    """The histories that one decision has met, and working space."""

    visits: np.ndarray
    tries: np.ndarray
    """(nodes, A)."""
    means: np.ndarray
    """(nodes, A): the mean return."""
    first_child: np.ndarray
    """(nodes, A)."""
    sibling: np.ndarray
    symbol: np.ndarray
    """The observation that leads to each node."""
    size: np.ndarray
    """The number of nodes."""
    cumulative: np.ndarray
    """Of the belief."""
    particle: np.ndarray
    """One ``ModelLane``, with the search's random stream."""
    action: np.ndarray
    reward: np.ndarray
    path_node: np.ndarray
    path_action: np.ndarray
    path_reward: np.ndarray


class POMCP(BeliefAgent[POMCPSettings]):
    """Searches afresh for each decision, and takes the action with the best mean. It never reads the true state."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        size = self.settings.simulations * len(self._model.actions)
        if size > _MOST_TREE_ACTIONS:
            raise InputError(f"pomcp's tree would hold {size:,} actions here, and its limit is {_MOST_TREE_ACTIONS:,}")
        if self.settings.leaf == "mdp":
            check_q_values_fit(self.task, "pomcp")

    @functools.cached_property
    def _planning(self) -> Planning:
        task = self.task
        settings = self.settings
        depth = task.horizon
        if task.discount < 1:
            weighty_steps = math.log(_NEGLIGIBLE_WEIGHT) / math.log(task.discount) if task.discount else 1
            depth = min(depth, math.ceil(weighty_steps))
        exploration = np.ptp(self._model.tables.reward) if settings.exploration is None else settings.exploration
        state_values = q_values(task).max(axis=1) if settings.leaf == "mdp" else np.zeros((0, 1))
        return Planning(
            model=cast(SamplingParams, task.rules.params),
            discount=float(task.discount),
            exploration=float(exploration),
            has_horizon=not task.is_endless,
            depth=settings.depth or depth,
            state_values=np.ascontiguousarray(state_values),
        )

    @property
    def steps_per_decision(self) -> int:
        """Roughly what a decision costs, in steps of the model."""
        rollout = self._planning.depth if self.settings.leaf == "rollout" else 0
        return self.settings.simulations * (_TREE_COST + rollout)

    def _new_tree(self) -> Tree:
        nodes = self.settings.simulations + 1
        by_action = (nodes, len(self._model.actions))
        longest_path = min(nodes, self._planning.depth)
        return Tree(
            visits=np.zeros(nodes, np.int32),
            tries=np.zeros(by_action, np.int32),
            means=np.zeros(by_action),
            first_child=np.zeros(by_action, np.int32),
            sibling=np.zeros(nodes, np.int32),
            symbol=np.zeros(nodes, np.int32),
            size=np.zeros(1, np.int64),
            cumulative=np.zeros(len(self._model.states)),
            particle=np.zeros(1, ModelLane.dtype()),
            action=np.zeros(1, np.int64),
            reward=np.zeros(1),
            path_node=np.zeros(longest_path, np.int64),
            path_action=np.zeros(longest_path, np.int64),
            path_reward=np.zeros(longest_path),
        )

    def decide(self, beliefs: np.ndarray, steps: np.ndarray, streams: np.ndarray) -> np.ndarray:
        tree = self._new_tree()
        simulations = self.settings.simulations
        at_a_time = max(_STEPS_PER_CALL // self._planning.depth, 1)
        actions = np.zeros(len(steps), np.int64)
        for lane, belief in enumerate(beliefs):
            np.cumsum(belief, out=tree.cumulative)
            for done in range(0, simulations, at_a_time):
                count = min(at_a_time, simulations - done)
                actions[lane] = _search(self._planning, tree, streams[lane], int(steps[lane]), count, done == 0)
        return actions


@compiled
def _search(
    planning: Planning, tree: Tree, stream: np.ndarray, steps_taken: int, simulations: int, afresh: bool
) -> int:
    """Run so many more simulations, and return the root's best action."""
    particle = tree.particle[0]
    if afresh:
        particle.key = np.uint64(draw(stream) * 2.0**53)
        particle.counter = np.uint64(0)
        tree.size[0] = 0
        _add_node(tree)
    depth = planning.depth
    if planning.has_horizon:  # Past it, every step counts as the last.
        depth = max(min(depth, planning.model.horizon - steps_taken), 1)
    for _ in range(simulations):
        particle.state = _draw_particle(tree.cumulative, uniform(particle))
        _simulate(planning, tree, particle, steps_taken, depth)
    best = -1
    for action in range(tree.tries.shape[1]):
        if tree.tries[0, action] and (best < 0 or tree.means[0, action] > tree.means[0, best]):
            best = action
    return best


@kernel
def _draw_particle(cumulative: np.ndarray, chance: float) -> int:
    low = 0
    high = len(cumulative) - 1
    target = chance * cumulative[high]
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] <= target:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _add_node(tree: Tree) -> int:
    node = tree.size[0]
    tree.size[0] += 1
    tree.visits[node] = 0
    for action in range(tree.tries.shape[1]):
        tree.tries[node, action] = 0
        tree.means[node, action] = 0.0
        tree.first_child[node, action] = _NO_NODE
    return node


@kernel
def _simulate(planning: Planning, tree: Tree, particle: ModelLane, steps_taken: int, depth: int) -> None:
    """Descend by UCB to a history that is new, add and value it, and pass the return back up."""
    node = 0
    length = 0
    future = 0.0
    while length < depth:
        action = _most_promising(tree, node, planning.exploration, particle)
        tree.path_node[length] = node
        tree.path_action[length] = action
        tree.path_reward[length] = _step(planning, tree, particle, action)
        length += 1
        child = int64(tree.first_child[node, action])
        while child != _NO_NODE and tree.symbol[child] != particle.symbol:
            child = int64(tree.sibling[child])
        if child == _NO_NODE:
            child = _add_node(tree)
            tree.symbol[child] = particle.symbol
            tree.sibling[child] = tree.first_child[node, action]
            tree.first_child[node, action] = child
            break
        node = child
    if len(planning.state_values) == 0:
        future = _rollout(planning, tree, particle, depth - length)
    elif not planning.has_horizon:
        future = planning.state_values[0, particle.state]
    elif steps_taken + length < len(planning.state_values):
        future = planning.state_values[steps_taken + length, particle.state]
    for place in range(length - 1, -1, -1):
        future = tree.path_reward[place] + planning.discount * future
        node = tree.path_node[place]
        action = tree.path_action[place]
        tree.visits[node] += 1
        tree.tries[node, action] += 1
        tree.means[node, action] += (future - tree.means[node, action]) / tree.tries[node, action]


@kernel
def _most_promising(tree: Tree, node: int, exploration: float, particle: ModelLane) -> int:
    """An action that is untried, from a random place on, or else the one with the greatest upper confidence bound."""
    actions = tree.tries.shape[1]
    if tree.visits[node] < actions:
        action = below(particle, actions)
        while tree.tries[node, action]:
            action = (action + 1) % actions
        return action
    log_visits = math.log(tree.visits[node])
    best = 0
    best_bound = -np.inf
    for action in range(actions):
        bound = tree.means[node, action] + exploration * math.sqrt(log_visits / tree.tries[node, action])
        if bound > best_bound:
            best = action
            best_bound = bound
    return best


@kernel
def _rollout(planning: Planning, tree: Tree, particle: ModelLane, steps: int) -> float:
    """The discounted return of random actions."""
    total = 0.0
    weight = 1.0
    for _ in range(steps):
        total += weight * _step(planning, tree, particle, below(particle, tree.tries.shape[1]))
        weight *= planning.discount
    return total


@kernel
def _step(planning: Planning, tree: Tree, particle: ModelLane, action: int) -> float:
    """Move the particle by the environment's own rules, and return the reward."""
    tree.action[0] = action
    rules.step(planning.model, particle, tree.action, tree.reward)
    return tree.reward[0]
