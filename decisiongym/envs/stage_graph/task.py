"""``StageGraph-v0``."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.errors import InputError, listed
from decisiongym.core.limits import MOST_COUNT, check_memory
from decisiongym.core.options import Count, Natural, Probability, checked, option
from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.core.task import Form, Rules, Task, TaskOptions, View
from decisiongym.envs.stage_graph import rules
from decisiongym.envs.stage_graph.chain import Output, events_of, rates
from decisiongym.envs.stage_graph.generator import PRESETS, random_graph
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.pairs import TEST, TRAIN, VALIDATION, Pairs, pairs_of
from decisiongym.envs.stage_graph.reader import as_graph

Split = Literal["train", "validation", "test"]
Shaping = bool | Literal["potential"]
Stop = Literal["own", "forced"]

_SIZE_OPTIONS = ("stages", "nodes_per_stage", "edge_probability")
_DEFAULT_HELD_OUT = 0.15
_BYTES_PER_WALK = 128  # A list of a few nodes.
_SHAPING_CODES = {False: rules.UNSHAPED, True: rules.PROCESS, "potential": rules.POTENTIAL}


@dataclass(frozen=True)
class StageGraphOptions(TaskOptions):
    """The options of ``StageGraph-v0``."""

    observation: str = option(
        "nodes",
        "The observation form. `nodes` is the start, goal and current node; `state` adds the last two's stages.",
    )
    preset: Literal["small", "paper", "llm"] = option(
        "small",
        "The random graph's size: `small`, `paper` or `llm`. The next three options each override a part of it.",
    )
    stages: Annotated[int, Field(ge=2, le=MOST_COUNT)] | None = option(
        None, "How many stages the graph has. None: the preset's."
    )
    nodes_per_stage: Count | None = option(None, "How many nodes each stage has. None: the preset's.")
    edge_probability: Probability | None = option(
        None, "The chance that each possible edge exists. None: the preset's."
    )
    graph: Any = option(
        None, "Your own graph, in place of a random one: a file, a networkx graph, or a table of edges and stages."
    )
    graph_seed: Natural = option(0, "The seed of the graph, of its splits and of its demonstrations.")
    held_out: Annotated[float, Field(ge=0, lt=1)] | None = option(
        None, "The share of pairs without an edge that is held out. None: 0.25 in the graph `small`, else 0.15."
    )
    horizons: Count | tuple[Count, ...] | None = option(
        None, "By how many stages an episode's goal may lie after its start. None: by any number."
    )
    shaping: Shaping = option(
        False, "Extra rewards on the way. True: the authors' process rewards. 'potential': a potential-based form."
    )
    masks: bool = option(False, "Whether action_masks() rules out illegal moves.")
    stop: Stop = option(
        "own", "How a success ends. 'own': the agent must say STOP. 'forced': reaching the goal ends the episode."
    )
    tuning: bool = option(False, "Whether the validation pairs are kept out of training.")


class StageGraph(Task[StageGraphOptions]):
    """Find a path through a graph whose edges never skip a stage, and stop at the goal.

    Observation:
        The start, the goal and the current node, as three integers. The edges are not shown, and must be learned.
        The privileged form ``state`` adds the stages of the goal and of the current node.

    Actions:
        One of the N nodes to move to, or STOP, whose index is N. A move is legal if an edge leads there from the
        current node.

    Reward:
        STOP at the goal earns 1.5, and everything else 0. The option ``shaping`` adds the authors' process rewards,
        or a potential-based form of them.

    Ending:
        An episode terminates on STOP or on an illegal move, and with ``stop="forced"`` also on reaching the goal.
        The graph has no cycle and the horizon admits its longest path, so no episode is truncated.

    Verified:
        The pairs, splits, demonstrations and the horizon are checked against networkx. The rewards are checked on
        paths through a small fixed graph, and ``diagnose`` against a separate count on 3,000 random outputs.

    Departures:
        A prompt ends on the start, so a model does not have to write it. By default the agent must say STOP itself,
        and episodes have every horizon, whereas the authors' reinforcement learning forces the STOP and sees only
        adjacent stages. The potential-based shaping is ours.
    """

    setting = "stage-graph"
    info_fields = ("is_success", "illegal")

    graph: StagedGraph
    """The graph that is walked."""
    table: Pairs
    """Its pairs of a start and a goal, with their splits."""
    stop_action: int
    """The index of STOP, which is the number of nodes."""
    episode_pairs: np.ndarray
    """The pairs that a reset draws from, as (P, 2)."""

    def prepare(self) -> None:
        options = self.options
        self.graph, default_held_out = self._build_graph()
        held_out = default_held_out if options.held_out is None else options.held_out
        self.table = pairs_of(self.graph, held_out, options.graph_seed)
        self.stop_action = self.graph.nodes
        self.action_space = spaces.Discrete(self.graph.nodes + 1)
        self.horizon = self.graph.longest_path + 1
        self.episode_pairs = self.pairs(options.split, options.horizons)
        if not len(self.episode_pairs):
            restriction = "" if options.horizons is None else f" with horizons = {options.horizons}"
            raise InputError(
                f"{self.graph!r} has no {options.split} pair{restriction}. Its pairs have the horizons "
                f"{listed(np.unique(self.table.horizons))}, and only those without an edge can be held out"
            )

    def _build_graph(self) -> tuple[StagedGraph, float]:
        """Read or draw the graph. With it comes the share of its pairs that is held out by default."""
        options = self.options
        sizes = {name: getattr(options, name) for name in _SIZE_OPTIONS if getattr(options, name) is not None}
        if options.graph is not None:
            if sizes:
                raise InputError(f"give either a graph or its size ({listed(sizes)}), not both")
            self.loaded["graph"] = as_graph(options.graph)
            return self.loaded["graph"], _DEFAULT_HELD_OUT
        size = PRESETS[options.preset]._replace(**sizes)
        graph = random_graph(size.stages, size.nodes_per_stage, size.edge_probability, options.graph_seed)
        is_a_preset = size in PRESETS.values()
        return graph, (size.held_out if is_a_preset else _DEFAULT_HELD_OUT)

    @property
    def edges(self) -> np.ndarray:
        """The graph's edges, as rows of a source and a target."""
        return self.graph.edges

    def pairs(self, split: Split | None = None, horizon: int | Iterable[int] | None = None) -> np.ndarray:
        """List the pairs of a split.

        Args:
            split: The split. None stands for the task's own.
            horizon: By how many stages the goal lies after the start, or several such numbers. None allows any.

        Returns:
            Rows of a start and a goal, sorted.

        Raises:
            InputError: The split is unknown, or a horizon is not a whole number from 1 up.
        """
        chosen = self._in_split(checked(Split, split or self.options.split, "split"))
        if horizon is not None:
            chosen &= np.isin(self.table.horizons, checked(Count | tuple[Count, ...], horizon, "horizon"))
        return self.table.pairs[chosen].astype(np.int64)

    def _in_split(self, split: str) -> np.ndarray:
        """Mark the table's pairs that are in a split. Except while tuning, the validation pairs also train."""
        splits = self.table.splits
        if split == "test":
            return splits == TEST
        if split == "validation":
            return splits == VALIDATION
        return splits == TRAIN if self.options.tuning else splits != TEST

    def demonstrations(self, horizon: int = 1, walks: int = 20, cut: float = 0.0) -> list[list[int]]:
        """Draw paths for the training pairs, uniformly at each move over the successors that can reach the goal.

        Args:
            horizon: The horizon of the pairs.
            walks: How many paths each pair gets.
            cut: The share of the paths that ends early, at a node of a middle stage that makes a training pair with
                the start. A path that has no such node stays whole.

        Returns:
            Each path as a list of nodes, from the start to the goal. The same arguments give the same paths.

        Raises:
            InputError: An argument is out of its range.
        """
        distinct_pairs = self.pairs("train", horizon)
        walks = checked(Count, walks, "walks")
        check_memory(len(distinct_pairs) * walks * _BYTES_PER_WALK, f"{walks:,} walks for each pair")
        pairs = np.repeat(distinct_pairs, walks, axis=0)
        paths = self.table.walks(pairs, f"demonstrations at horizon {horizon}")
        streams = new_streams(derive_keys(self.options.graph_seed, "cuts", len(paths)))
        cut_draws, end_draws = uniforms(streams, 2).T
        is_training = self._in_split("train")
        for index in np.flatnonzero(cut_draws < checked(Probability, cut, "cut")):
            ends = self._early_ends(np.array(paths[index]), is_training)
            if len(ends):
                end = ends[int(end_draws[index] * len(ends))]
                paths[index] = paths[index][: end + 1]
        return paths

    def _early_ends(self, path: np.ndarray, is_training: np.ndarray) -> np.ndarray:
        """The positions on a path, before its last stage, whose nodes make a training pair with its start."""
        pair_indices = self.table.find(path[:1], path)
        makes_training_pair = (pair_indices >= 0) & is_training[pair_indices]
        stages = self.graph.stages[path]
        return np.flatnonzero(makes_training_pair & (stages < stages[-1]))

    def diagnose(self, outputs: Iterable[Output]) -> dict[str, float]:
        """Score anyone's outputs by the event chain.

        Args:
            outputs: Each is (start, goal, actions). The actions omit the start and include STOP; text will do too.

        Returns:
            ``legality``, ``bridging``, ``termination``, their product ``success``, and ``drift``, which is ``missed``
            plus ``overshot``. A rate with nothing under it is NaN.

        Raises:
            InputError: An output is not of that form, or its goal is not in a later stage than its start.
        """
        return rates(events_of(self.graph, outputs))

    @functools.cached_property
    def rules(self) -> Rules:
        # Copies, because a read-only array would come back writable from a pickle, and so be compiled for twice.
        params = rules.WalkParams(
            offsets=self.graph.offsets.copy(),
            targets=self.graph.targets.copy(),
            stages=self.graph.stages.copy(),
            pairs=self.episode_pairs.astype(np.int32),
            shaping=_SHAPING_CODES[self.options.shaping],
            forced_stop=self.options.stop == "forced",
        )
        return Rules(rules.WalkLane.dtype(), params, rules.reset, rules.step)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        nodes = [self.graph.nodes] * 3
        stages = [self.graph.stage_count] * 2
        return {
            "nodes": Form(spaces.MultiDiscrete(nodes), rules.observe_nodes),
            "state": Form(spaces.MultiDiscrete(nodes + stages), rules.observe_state, privileged=True),
        }

    def arrange(self, states: np.ndarray, chosen: np.ndarray, options: Mapping[str, Any]) -> None:
        """Take the reset options ``start`` and ``goal``, which come together. Each is a node, or one for each lane."""
        if "start" not in options and "goal" not in options:
            return
        start = self._reset_nodes("start", chosen, options)
        goal = self._reset_nodes("goal", chosen, options)
        is_pair = (self.graph.stages[start] < self.graph.stages[goal]) & self.table.reaches(start, goal)
        if not is_pair.all():
            raise InputError(f"the goal {goal[~is_pair][0]} is not reached from {start[~is_pair][0]} in a later stage")
        states["start"][chosen] = start
        states["goal"][chosen] = goal
        states["arranged"][chosen] = True

    def _reset_nodes(self, name: str, chosen: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
        """Check one reset option, and give its node for each chosen lane."""
        given = np.asarray(options.get(name))
        if given.dtype.kind not in "iu" or given.shape not in ((), chosen.shape):
            raise InputError(f"a reset takes both start and goal, each a node or one for each lane, not {options}")
        nodes = np.broadcast_to(given, chosen.shape)[chosen]
        unknown = nodes[(nodes < 0) | (nodes >= self.graph.nodes)]
        if unknown.size:
            raise InputError(f"the {name} {unknown[0]} is not a node from 0 to {self.graph.nodes - 1}")
        return nodes

    def legal_actions(self, nodes: np.ndarray) -> np.ndarray:
        """Mark the legal actions at each node, which are its successors and STOP, as (nodes, actions)."""
        legal = np.zeros((len(nodes), self.stop_action + 1), bool)
        rows, successors = self.graph.successors(nodes)
        legal[rows, successors] = True
        legal[:, self.stop_action] = True
        return legal

    def action_masks(self, states: np.ndarray) -> np.ndarray | None:
        return self.legal_actions(states["current"]) if self.options.masks else None

    def view(self) -> View:
        from decisiongym.envs.stage_graph.view import GraphView

        return GraphView(self.graph)

    def for_tuning(self) -> Self:
        return self.replace(tuning=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as its options, since the tables of a large graph take a hundred megabytes."""
        return _rebuild, (type(self), self.to_record()["options"], self.options)


def _rebuild(kind: type[StageGraph], values: dict[str, Any], options: StageGraphOptions) -> StageGraph:
    task = kind(**values)
    task.options = options
    return task
