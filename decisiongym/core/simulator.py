"""Many lanes of one task, stepped at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.spaces import export, is_action_type, shape_of
from decisiongym.core.streams import key_from, lane_seeds
from decisiongym.core.task import Task

# What a lane does in one call of ``advance``. STEP + 1 is RESET, so ``STEP + ended`` resets ended lanes.
SKIP = 0
STEP = 1
RESET = 2

Snapshot = dict[str, Any]
"""The state of a simulator, with an entry for each of its wrappers."""
Seeds = int | Sequence[int | None] | None
"""One number, of which lane i gets ``seed + i``, or one for each lane. None keeps a lane's stream."""


class Buffers(NamedTuple):
    """A simulator's own arrays, lanes first and then seats. The next call overwrites them."""

    observation: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, np.ndarray]


class Transition(NamedTuple):
    """One step of every lane, lanes first and then seats. The arrays are the caller's to keep."""

    observation: Any
    """What to act on next: in a lane that ended, the start of its next episode."""
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final_observation: Any
    """What the step led to, before any reset."""
    info: dict[str, np.ndarray]
    """The task's ``info_fields`` after the step, before any reset."""


class Seating(NamedTuple):
    """Who sits where in each lane. The arrays are the simulator's own, and change at a reset."""

    controlled: np.ndarray
    """(lanes, seats): which seats no partner holds."""
    order: np.ndarray
    """(lanes, seats): the team's controlled seats, in the order of the user's agents, and then the others."""
    partner: np.ndarray
    """(lanes,): the partners' place in their pool, or -1."""


class Simulator(ABC):
    """The batched interface that wrappers keep and adapters use.

    ``advance`` is the one primitive: each lane skips, steps or resets, which gives every autoreset mode.
    """

    task: Task
    lanes: int
    """How many episodes it plays side by side."""
    observation_space: spaces.Space
    """What one seat observes."""
    action_space: spaces.Space
    """The actions of one seat."""
    seating: Seating
    states: np.ndarray
    """The lanes' state, a structured array."""
    actions: np.ndarray
    """What ``advance`` plays, as (lanes, seats, ...)."""
    _has_restarted = False

    @abstractmethod
    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        """Apply each lane's operation (uint8), with ``options`` for those that reset.

        A wrong action or option raises before any lane changes.
        """

    @abstractmethod
    def observe(self, form: str) -> np.ndarray:
        """The present state in any of the task's forms, before any filter. The next call overwrites it."""

    @abstractmethod
    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        """Give the lanes that ``chosen`` marks new random streams, and clear what outlives an episode."""

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """A copy of everything that the future depends on."""

    @abstractmethod
    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        """Return to a snapshot of this simulator, or of one built the same way.

        Without a seed the same actions then meet the same future. With one, all that is still to be drawn comes from
        new streams, as a search needs. What has been drawn stays, such as a hidden state or a partner's next action.
        """

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        """Give the lanes that ``chosen`` marks new random streams in mid-episode, and change nothing else."""
        self.states["key"][chosen] = keys
        self.states["counter"][chosen] = 0

    @contextmanager
    def new_streams_after(self, seed: Seeds) -> Iterator[None]:
        """What ``restore`` does its own work in. A wrong seed is refused before anything changes."""
        if seed is None:
            yield
            return
        keys, seeded = self._keys_for(seed, np.ones(self.lanes, bool))
        yield
        self.rekey(keys, seeded)

    def _keys_for(self, seed: Seeds, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of those of the chosen lanes that have a seed, and a mask of those lanes."""
        seeds = lane_seeds(seed, self.lanes)
        seeded = chosen & np.array([lane_seed is not None for lane_seed in seeds])
        keys = [key_from(np.random.default_rng(seeds[lane])) for lane in np.flatnonzero(seeded)]
        return np.array(keys, np.uint64), seeded

    @property
    def controlled(self) -> np.ndarray:
        """(lanes, seats): which seats no partner holds."""
        return self.seating.controlled

    @property
    def partner(self) -> np.ndarray:
        """(lanes,): the partners' place in their pool, or -1."""
        return self.seating.partner

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Any:
        """Begin an episode in every lane.

        Args:
            seed: One number, of which lane i gets ``seed + i``, or one for each lane. None keeps a lane's stream.
            options: The task's reset options.

        Returns:
            The observations, as (lanes, seats, ...), or a dict of such arrays.

        Raises:
            InputError: A seed or an option is wrong.
        """
        return export(self.restart(np.ones(self.lanes, bool), seed, options).observation)

    def step(self, actions: Any) -> Transition:
        """Play one step in every lane. A lane that ends is reset in the same step.

        Args:
            actions: An array of shape (lanes, seats, ...). The seat axis may be left out where there is one seat.

        Returns:
            What the step led to.

        Raises:
            InputError: An action is wrong, or ``reset`` has not been called. No lane has changed then.
        """
        self.load_actions(actions)
        after = self.advance(np.full(self.lanes, STEP, np.uint8))
        final_observation = export(after.observation)
        reward = after.reward.copy()
        terminated = after.terminated.copy()
        truncated = after.truncated.copy()
        info = {name: values.copy() for name, values in after.info.items()}
        ended = terminated | truncated
        if ended.any():
            after = self.restart(ended)
        return Transition(export(after.observation), reward, terminated, truncated, final_observation, info)

    def restart(
        self,
        chosen: np.ndarray,
        seed: Seeds = None,
        options: Mapping[str, Any] | None = None,
    ) -> Buffers:
        """Begin an episode in the lanes that ``chosen`` marks. One without a seed keeps its stream."""
        if seed is not None:
            keys, seeded = self._keys_for(seed, chosen)
            self.check_options(chosen, options)  # Wrong options must leave the streams as they were.
            self.reseed(keys, seeded)
        if not self._has_restarted:
            self._draw_missing_keys()
        return self.advance(chosen * np.uint8(RESET), options)

    def unseeded(self) -> np.ndarray:
        """Mark the lanes that have not been seeded, restored or reset yet."""
        return np.zeros(self.lanes, bool)

    def _draw_missing_keys(self) -> None:
        """Give such lanes fresh entropy only now, so that copies of a new simulator play different episodes."""
        self._has_restarted = True
        unseeded = self.unseeded()
        if unseeded.any():
            self.reseed(np.random.SeedSequence().generate_state(int(unseeded.sum()), np.uint64), unseeded)

    def will_be_drawn(self) -> None:
        """Called before the first reset, if ``scenes`` will be wanted."""
        return

    def action_masks(self) -> np.ndarray | None:
        """Which actions each seat may take, as (lanes, seats, actions). None: the task has no masks."""
        masks = self.task.action_masks(self.states)
        if masks is None or masks.ndim == 3:
            return masks
        return masks[:, None].repeat(self.actions.shape[1], axis=1)

    def scenes(self) -> Any:
        """A copy of what a view draws of each lane."""
        return self.states.copy()

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        """Refuse wrong reset options without touching a lane."""
        if options:
            self.task.arrange(self.states.copy(), chosen, options)

    def load_actions(self, actions: Any) -> None:
        """Check the type and shape of ``actions`` and hold them for ``advance``, which checks their range.

        The seat axis may be left out where there is one seat.
        """
        space = self.action_space
        held = self.actions
        try:
            given = np.asarray(actions)
        except ValueError:
            raise InputError(f"the actions {actions!r:.60} are not of one shape") from None
        if given.dtype != held.dtype and not is_action_type(space, given):
            raise InputError(f"the action {actions!r:.60} is not of the type that {space} holds")
        usual_shape = (self.lanes, *shape_of(space)) if held.shape[1] == 1 else held.shape
        if given.shape != usual_shape and given.shape != held.shape:
            raise InputError(f"actions of shape {given.shape} were given, but {space} here needs {usual_shape}")
        held[...] = given.reshape(held.shape)


class Wrapper(Simulator):
    """A simulator around a simulator. As it stands it changes nothing.

    ``memory`` holds the wrapper's own arrays, which then are part of every snapshot.
    """

    training_only = False
    """Whether it changes the problem, so that no agent may be scored behind it."""

    def __init__(self, inner: Simulator) -> None:
        self.inner = inner
        self.task = inner.task
        self.lanes = inner.lanes
        self.observation_space = inner.observation_space
        self.action_space = inner.action_space
        self.states = inner.states
        self.actions = inner.actions
        self.seating = inner.seating
        self.memory: tuple[np.ndarray, ...] = ()
        self._slot = f"{type(self).__name__}-{len(wrappers_of(inner))}"

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        return self.inner.advance(operations, options)

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(keys, chosen)

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.rekey(keys, chosen)

    def observe(self, form: str) -> np.ndarray:
        return self.inner.observe(form)

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        self.inner.check_options(chosen, options)

    def unseeded(self) -> np.ndarray:
        return self.inner.unseeded()

    def will_be_drawn(self) -> None:
        self.inner.will_be_drawn()

    def scenes(self) -> Any:
        return self.inner.scenes()

    def load_actions(self, actions: Any) -> None:
        self.inner.load_actions(actions)

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot() | {self._slot: tuple(array.copy() for array in self.memory)}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        stored = snapshot.get(self._slot) if isinstance(snapshot, dict) else None
        if stored is None or [array.shape for array in stored] != [array.shape for array in self.memory]:
            raise InputError("the snapshot was taken with other wrappers or another number of lanes")
        with self.new_streams_after(seed):
            self.inner.restore(snapshot)
            for array, values in zip(self.memory, stored, strict=True):
                array[...] = values

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # The engine has made new arrays, which a wrapper must share.
        self.states = self.inner.states
        self.actions = self.inner.actions


def wrappers_of(simulator: Simulator) -> list[Wrapper]:
    """The wrappers in a simulator, outermost first."""
    return [simulator, *wrappers_of(simulator.inner)] if isinstance(simulator, Wrapper) else []
