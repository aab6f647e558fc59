"""``StageGraph-v0``."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError, listed
from decisiongym.core.options import Count, Natural, Probability, checked, option
from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.stage_graph import rules
from decisiongym.envs.stage_graph.chain import Output, events_of, rates
from decisiongym.envs.stage_graph.generator import PRESETS, random_graph
from decisiongym.envs.stage_graph.pairs import TEST, TRAIN, VALIDATION, pairs_of
from decisiongym.envs.stage_graph.reader import as_graph

Split = Literal["train", "validation", "test"]
Shaping = bool | Literal["potential"]
Stop = Literal["own", "forced"]

_SIZES = ("stages", "nodes_per_stage", "edge_probability")
_USUAL_HELD_OUT = 0.15


@dataclass(frozen=True)
class StageGraphOptions(TaskOptions):
    observation: str = option("nodes", "`nodes`: start, goal and current node. `state` adds the last two's stages.")
    preset: Literal["small", "paper", "llm"] = option("small", "The graph's size, where the next three are None.")
    stages: Annotated[int, Field(ge=2)] | None = option(None, "K.")
    nodes_per_stage: Count | None = option(None, "n.")
    edge_probability: Probability | None = option(None, "p.")
    graph: Any = option(None, "Your own: a file, a networkx graph, or a table of edges and stages.")
    graph_seed: Natural = option(0, "Seeds the graph, its splits and its demonstrations.")
    held_out: Annotated[float, Field(ge=0, lt=1)] | None = option(
        None, "The share of pairs without an edge that is held out. None: 0.25 in the graph `small`, else 0.15."
    )
    horizons: Count | tuple[Count, ...] | None = option(None, "Episodes have only these horizons. None: all.")
    shaping: Shaping = option(False, "True: the authors' process rewards. 'potential': a potential-based form.")
    masks: bool = option(False, "Whether action_masks() rules out illegal moves.")
    stop: Stop = option("own", "'forced': reaching the goal ends the episode.")
    tuning: bool = option(False, "Whether the validation pairs are kept out of training.")


class StageGraph(Task[StageGraphOptions]):
    """Find a path through a graph whose edges never skip a stage, and stop at the goal."""

    setting = "stage-graph"
    info_fields = ("is_success", "illegal")

    def prepare(self) -> None:
        options = self.options
        sizes = {name: value for name in _SIZES if (value := getattr(options, name)) is not None}
        preset = PRESETS[options.preset]._replace(**sizes)
        if options.graph is None:
            self.graph = random_graph(*preset[:3], options.graph_seed)
        elif sizes:
            raise InputError(f"give either a graph or its size ({listed(sizes)}), not both")
        else:
            self.graph = self.loaded["graph"] = as_graph(options.graph)
        usual = preset.held_out if options.graph is None and preset in PRESETS.values() else _USUAL_HELD_OUT
        self.table = pairs_of(self.graph, usual if options.held_out is None else options.held_out, options.graph_seed)
        self.stop_action = self.graph.nodes
        self.action_space = spaces.Discrete(self.graph.nodes + 1)
        self.horizon = self.graph.longest_path + 1
        self.episode_pairs = self.pairs(options.split, options.horizons)
        """Those that a reset draws from."""
        if not len(self.episode_pairs):
            which = "" if options.horizons is None else f" with horizons = {options.horizons}"
            raise InputError(
                f"{self.graph!r} has no {options.split} pair{which}. Its pairs have the horizons "
                f"{listed(np.unique(self.table.horizons))}, and only those without an edge can be held out"
            )

    @property
    def edges(self) -> np.ndarray:
        """(E, 2)."""
        return self.graph.edges

    def pairs(self, split: Split | None = None, horizon: int | Iterable[int] | None = None) -> np.ndarray:
        """The (start, goal) pairs of a split, by default the task's own, as (P, 2)."""
        chosen = self._in_split(checked(Split, split or self.options.split, "split"))
        if horizon is not None:
            chosen &= np.isin(self.table.horizons, checked(Count | tuple[Count, ...], horizon, "horizon"))
        return self.table.pairs[chosen].astype(np.int64)

    def _in_split(self, split: str) -> np.ndarray:
        if split == "train":
            return self.table.roles == TRAIN if self.options.tuning else self.table.roles != TEST
        return self.table.roles == (TEST if split == "test" else VALIDATION)

    def demonstrations(self, horizon: int = 1, walks: int = 20, cut: float = 0.0) -> list[list[int]]:
        """Node lists from start to goal: ``walks`` for each training pair of this horizon.

        A share ``cut`` of them ends early, at a node of a middle stage that makes a training pair with the start.
        """
        pairs = np.repeat(self.pairs("train", horizon), checked(Count, walks, "walks"), axis=0)
        paths = self.table.walks(pairs, f"demonstrations at horizon {horizon}")
        draws = uniforms(new_streams(derive_keys(self.options.graph_seed, "cuts", len(paths))), 2)
        trains, stages = np.append(self._in_split("train"), False), self.graph.stages
        for index in np.flatnonzero(draws[:, 0] < checked(Probability, cut, "cut")):
            path = np.array(paths[index])
            ends = np.flatnonzero(trains[self.table.find(path[:1], path)] & (stages[path] < stages[path[-1]]))
            if len(ends):
                paths[index] = paths[index][: ends[int(draws[index, 1] * len(ends))] + 1]
        return paths

    def diagnose(self, outputs: Iterable[Output]) -> dict[str, float]:
        """The event chain of (start, goal, actions). The actions omit the start and include STOP; text will do too."""
        return rates(events_of(self.graph, outputs))

    @functools.cached_property
    def rules(self) -> Rules:
        shaping = {False: rules.UNSHAPED, True: rules.PROCESS, "potential": rules.POTENTIAL}[self.options.shaping]
        # Copies, because a read-only array would come back writable from a pickle, and so be compiled for twice.
        arrays = (array.copy() for array in (self.graph.offsets, self.graph.targets, self.graph.stages))
        offsets, targets, stages = arrays
        pairs, forced = self.episode_pairs.astype(np.int32), self.options.stop == "forced"
        params = rules.WalkParams(offsets, targets, stages, pairs, shaping, forced)
        return Rules(rules.LANE, params, rules.reset, rules.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        nodes, stages = [self.graph.nodes] * 3, [self.graph.stage_count] * 2
        return {
            "nodes": Form(spaces.MultiDiscrete(nodes), rules.observe_nodes),
            "state": Form(spaces.MultiDiscrete(nodes + stages), rules.observe_state, privileged=True),
        }

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        if "start" not in options and "goal" not in options:
            return
        ends = []
        for name in ("start", "goal"):
            nodes = np.asarray(options.get(name))
            if nodes.dtype.kind not in "iu" or nodes.shape not in ((), chosen.shape):
                raise InputError(f"a reset takes both start and goal, each a node or one for each lane, not {options}")
            ends.append(np.broadcast_to(nodes, chosen.shape)[chosen])
            if (wrong := ends[-1][(ends[-1] < 0) | (ends[-1] >= self.graph.nodes)]).size:
                raise InputError(f"the {name} {wrong[0]} is not a node from 0 to {self.graph.nodes - 1}")
        start, goal = ends
        fits = (self.graph.stages[start] < self.graph.stages[goal]) & self.table.reaches(start, goal)
        if not fits.all():
            raise InputError(f"the goal {goal[~fits][0]} is not reached from {start[~fits][0]} in a later stage")
        states["start"][chosen], states["goal"][chosen], states["arranged"][chosen] = start, goal, True

    def legal_actions(self, nodes: np.ndarray) -> np.ndarray:
        """For each node, which actions are not illegal moves: its successors, and STOP."""
        legal = np.zeros((len(nodes), self.stop_action + 1), bool)
        legal[self.graph.successors(nodes)] = legal[:, self.stop_action] = True
        return legal

    def action_masks(self, states: np.ndarray) -> np.ndarray | None:
        return self.legal_actions(states["current"]) if self.options.masks else None

    def view(self) -> View:
        from decisiongym.envs.stage_graph.view import GraphView

        return GraphView(self.graph)

    def for_tuning(self) -> Self:
        return self.replace(tuning=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """As its options, since the tables of a large graph take a hundred megabytes."""
        return _rebuild, (type(self), self.to_record()["options"], self.options)


def _rebuild(kind: type[StageGraph], values: dict[str, Any], options: StageGraphOptions) -> StageGraph:
    task = kind(**values)
    task.options = options
    return task
