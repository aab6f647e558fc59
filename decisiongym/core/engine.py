"""The simulator that runs a task's kernels: one compiled loop over lanes."""

import functools
import itertools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from decisiongym.core.allocator import keep_freed_memory
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.lanes import RUNNING, TERMINATED, TRUNCATED, UNSTARTED
from decisiongym.core.limits import Lanes, Workers, check_memory
from decisiongym.core.options import checked
from decisiongym.core.simulator import RESET, SKIP, STEP, Buffers, Seating, Seeds, Simulator, Snapshot
from decisiongym.core.spaces import allocate, bounds, shape_of
from decisiongym.core.task import Task

_OBSERVE_ONLY = 3  # A fourth operation, which observes a restored lane without changing it.
_NO_LANE = -1


class NotRunningError(InputError, ResetNeeded):
    """A lane was stepped before its first reset, or after its episode's end."""


class _ActionLimits(NamedTuple):
    """The actions, and their range, with the components of all seats along one axis."""

    actions: np.ndarray
    """(lanes, components): a view of the simulator's actions."""
    low: np.ndarray
    high: np.ndarray


class _Observer(NamedTuple):
    """Observes all lanes in a form other than the task's."""

    refresh: Callable[[], None]
    observations: np.ndarray


def _first_refused_lane(
    states: np.ndarray, actions: np.ndarray, low: np.ndarray, high: np.ndarray, operations: np.ndarray
) -> int:
    """A lane that is to step, but is not running or has an action out of range; or else ``_NO_LANE``.

    Kernels check no bounds, so this looks at every lane before any is stepped.
    """
    for part in range(len(low)):
        for index in range(len(states)):
            fits = (actions[index, part] >= low[part]) & (actions[index, part] <= high[part])
            if (operations[index] == STEP) & ~(fits & (states[index].status == RUNNING)):
                return index
    return _NO_LANE


@functools.cache
def _lane_loop(
    reset: Callable[..., None], step: Callable[..., int], observe: Callable[..., None]
) -> Callable[..., None]:
    """The loop that applies each lane's operation with these kernels, from lane ``first`` up to ``stop``."""

    def advance_lanes(
        params: tuple[Any, ...],
        horizon: int,
        states: np.ndarray,
        actions: np.ndarray,
        observations: np.ndarray,
        rewards: np.ndarray,
        flat_rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        operations: np.ndarray,
        first: int,
        stop: int,
    ) -> None:
        # The indices are unsigned, so that no lookup tests for a negative one.
        rewards_per_lane = len(flat_rewards) // len(states)
        for part in range(np.uint64(first * rewards_per_lane), np.uint64(stop * rewards_per_lane)):
            flat_rewards[part] = 0.0
        for index in range(np.uint64(first), np.uint64(stop)):
            lane = states[index]
            operation = operations[index]
            if operation == STEP:
                lane.steps += 1
                status = step(params, lane, actions[index], rewards[index])
                lane.status = TRUNCATED if status == RUNNING and lane.steps >= horizon else status
            elif operation == RESET:
                lane.steps = 0
                lane.status = RUNNING
                reset(params, lane)
            if operation != SKIP:
                observe(params, lane, observations[index])
                terminated[index] = lane.status == TERMINATED
                truncated[index] = lane.status == TRUNCATED

    return advance_lanes


@functools.cache
def _observing_loop(observe: Callable[..., None]) -> Callable[..., None]:
    """The loop that observes every started lane with this kernel."""

    def observe_lanes(params: tuple[Any, ...], states: np.ndarray, observations: np.ndarray) -> None:
        for index in range(len(states)):
            if states[index].status != UNSTARTED:
                observe(params, states[index], observations[index])

    return observe_lanes


@functools.cache
def _lane_threads(count: int, process: int) -> ThreadPoolExecutor:
    """Threads that all engines share. A forked ``process`` has lost its parent's, so it gets its own."""
    return ThreadPoolExecutor(count, "decisiongym-lanes")


class Engine(Simulator):
    """The innermost simulator. With several ``threads``, each takes a slice of the lanes."""

    def __init__(self, task: Task, lanes: int = 1, threads: int = 1) -> None:
        self.task = task
        self.lanes = checked(Lanes, lanes, "the number of lanes")
        self.threads = min(checked(Workers, threads, "threads"), self.lanes)
        lane_bytes = task.rules.lane.itemsize + allocate(task.observation_space, 1, task.seats).nbytes
        check_memory(self.lanes * lane_bytes, f"{self.lanes:,} lanes of {task.name}")
        self.states = np.zeros(self.lanes, task.rules.lane)
        self._first_keys = np.random.SeedSequence().generate_state(self.lanes, np.uint64)
        self.states["key"] = self._first_keys
        self._allocate()

    def _allocate(self) -> None:
        """Make the arrays that the loops work on, and compile the loops for them."""
        task = self.task
        lanes = self.lanes
        self.observation_space = task.observation_space
        self.action_space = task.action_space
        seat_order = np.tile(np.arange(task.seats), (lanes, 1))
        self.seating = Seating(np.ones(seat_order.shape, bool), seat_order, np.full(lanes, -1))
        self._observers: dict[str, _Observer] = {}

        # Full width, so that no wrong action is narrowed into range before it is checked.
        action_type = np.float64 if np.dtype(task.action_space.dtype).kind == "f" else np.int64
        self.actions = allocate(task.action_space, lanes, task.seats).astype(action_type)
        low, high = bounds(task.action_space)
        self._limits = _ActionLimits(
            actions=self.actions.reshape(lanes, -1),
            low=np.tile(low, task.seats).astype(action_type),
            high=np.tile(high, task.seats).astype(action_type),
        )

        reward_shape = shape_of(task.reward_space) if task.reward_space else ()
        self._buffers = Buffers(
            observation=allocate(self.observation_space, lanes, task.seats),
            reward=np.zeros((lanes, task.seats, *reward_shape)),
            terminated=np.zeros(lanes, bool),
            truncated=np.zeros(lanes, bool),
            info={name: self.states[name] for name in task.info_fields},
        )
        keep_freed_memory()
        self._compile()

    def _compile(self) -> None:
        from decisiongym.core.jit.compilation import specialise

        task = self.task
        buffers = self._buffers
        operations = np.zeros(self.lanes, np.uint8)
        checked_arrays = (self.states, *self._limits)
        self._check = functools.partial(specialise(_first_refused_lane, *checked_arrays, operations), *checked_arrays)

        arguments = (
            task.rules.params,
            task.horizon,
            self.states,
            self.actions,
            buffers.observation,
            buffers.reward,
            buffers.reward.reshape(-1),
            buffers.terminated,
            buffers.truncated,
        )
        loop = _lane_loop(task.rules.reset, task.rules.step, task.forms[task.options.observation].observe)
        self._run = functools.partial(specialise(loop, *arguments, operations, 0, self.lanes), *arguments)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        if operations.dtype.char != "B" or operations.shape != (self.lanes,):
            raise InputError(f"operations are {self.lanes} values of type uint8")
        operations = np.ascontiguousarray(operations)
        refused = self._check(operations)
        if refused != _NO_LANE:
            raise self._refusal(refused)
        if options:
            self.task.arrange(self.states, operations == RESET, options)
        if self.threads == 1:
            self._run(operations, 0, self.lanes)
        else:
            self._run_in_threads(operations)
        return self._buffers

    def _run_in_threads(self, operations: np.ndarray) -> None:
        """This thread takes the first slice of the lanes, and the pool's threads the others."""
        edges = [self.lanes * part // self.threads for part in range(self.threads + 1)]
        pool = _lane_threads(self.threads - 1, os.getpid())
        futures = [pool.submit(self._run, operations, first, stop) for first, stop in itertools.pairwise(edges[1:])]
        self._run(operations, 0, edges[1])
        for future in futures:
            future.result()

    def observe(self, form: str) -> np.ndarray:
        if form == self.task.options.observation:
            return self._buffers.observation
        if form not in self._observers:
            self._observers[form] = self._build_observer(form)
        observer = self._observers[form]
        observer.refresh()
        return observer.observations

    def _build_observer(self, name: str) -> _Observer:
        from decisiongym.core.jit.compilation import specialise

        if name not in self.task.forms:
            raise InputError(unknown_name("observation form", name, self.task.forms))
        form = self.task.forms[name]
        observations = allocate(form.space, self.lanes, self.task.seats)
        arguments = (self.task.rules.params, self.states, observations)
        loop = specialise(_observing_loop(form.observe), *arguments)
        return _Observer(functools.partial(loop, *arguments), observations)

    def _refusal(self, lane: int) -> InputError:
        """The error that says why this lane cannot be stepped."""
        in_lane = f" in lane {lane}" if self.lanes > 1 else ""
        if self.states["status"][lane] != RUNNING:
            return NotRunningError(f"no episode is running{in_lane}: call reset() first")
        components = self._limits.actions[lane]
        fits = (components >= self._limits.low) & (components <= self._limits.high)
        seat = int(np.argmin(fits.reshape(self.task.seats, -1).all(axis=1)))
        of_seat = f" of {self.task.seat_names[seat]}" if self.task.seats > 1 else ""
        action = self.actions[lane, seat]
        return InputError(f"the action {action}{of_seat}{in_lane} is outside {self.task.action_space}")

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.states[chosen] = np.zeros((), self.states.dtype)
        self.states["key"][chosen] = keys

    def unseeded(self) -> np.ndarray:
        return (self.states["key"] == self._first_keys) & (self.states["status"] == UNSTARTED)

    def snapshot(self) -> Snapshot:
        return {"lanes": self.states.copy(), "rules": self.task.rules_digest}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        if not isinstance(snapshot, dict) or snapshot.get("rules") != self.task.rules_digest:
            raise InputError(f"this is not a snapshot of {self.task!r}")
        if len(snapshot["lanes"]) != self.lanes:
            raise InputError(f"the snapshot has {len(snapshot['lanes'])} lanes, not {self.lanes}")
        with self.new_streams_after(seed):
            self.states[...] = snapshot["lanes"]
            self._refresh_buffers()

    def _refresh_buffers(self) -> None:
        """Bring the observations and the endings into line with states that were put in from outside."""
        started = self.states["status"] != UNSTARTED
        self._run(np.where(started, _OBSERVE_ONLY, SKIP).astype(np.uint8), 0, self.lanes)

    def __getstate__(self) -> tuple[Task, np.ndarray, int, np.ndarray]:
        return self.task, self.states, self.threads, self._first_keys

    def __setstate__(self, state: tuple[Task, np.ndarray, int, np.ndarray]) -> None:
        self.task, states, self.threads, self._first_keys = state
        self.states = states.copy()
        self.lanes = len(states)
        self._allocate()
        self._refresh_buffers()
