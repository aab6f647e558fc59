"""The simulator that runs a task's kernels: one compiled loop over lanes."""

import functools
import itertools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.lanes import RUNNING, TERMINATED, TRUNCATED, UNSTARTED
from decisiongym.core.options import Count, checked
from decisiongym.core.simulator import RESET, SKIP, STEP, Buffers, Seating, Simulator, Snapshot
from decisiongym.core.spaces import allocate, bounds, shape_of
from decisiongym.core.task import Task

_LOOK = 3  # Observe a restored lane without changing it.
_NO_LANE = -1


class NotRunningError(InputError, ResetNeeded):
    """A lane was stepped before its first reset, or after its episode's end."""


def _first_refused_lane(
    states: np.ndarray, operations: np.ndarray, actions: np.ndarray, low: np.ndarray, high: np.ndarray
) -> int:
    """Kernels check no bounds, so this looks at every lane before any is stepped."""
    for part in range(len(low)):
        for index in range(len(states)):
            fits = (actions[index, part] >= low[part]) & (actions[index, part] <= high[part])
            if (operations[index] == STEP) & ~(fits & (states[index].status == RUNNING)):
                return index
    return _NO_LANE


@functools.cache
def _lane_loop(reset: Callable[..., None], step: Callable[..., int], observe: Callable[..., None]) -> Any:
    def advance_lanes(
        params: Any,
        horizon: int,
        states: np.ndarray,
        actions: np.ndarray,
        observations: np.ndarray,
        rewards: np.ndarray,
        flat_rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        operations: np.ndarray,
        lo: int,
        hi: int,
    ) -> None:
        width = len(flat_rewards) // len(states)
        for part in range(np.uint64(lo * width), np.uint64(hi * width)):
            flat_rewards[part] = 0.0
        for index in range(np.uint64(lo), np.uint64(hi)):  # Unsigned, so that no lookup tests for a negative.
            lane, operation = states[index], operations[index]
            if operation == STEP:
                lane.steps += 1
                status = step(params, lane, actions[index], rewards[index])
                lane.status = TRUNCATED if status == RUNNING and lane.steps >= horizon else status
            elif operation == RESET:
                lane.steps, lane.status = 0, RUNNING
                reset(params, lane)
            if operation != SKIP:
                observe(params, lane, observations[index])
                terminated[index] = lane.status == TERMINATED
                truncated[index] = lane.status == TRUNCATED

    return advance_lanes


@functools.cache
def _observing_loop(observe: Callable[..., None]) -> Any:
    def observe_lanes(params: Any, states: np.ndarray, observations: np.ndarray) -> None:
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
        self.task, self.lanes = task, checked(Count, lanes, "the number of lanes")
        self.threads = min(checked(Count, threads, "threads"), self.lanes)
        self.states = np.zeros(self.lanes, task.rules.lane)
        self.states["key"] = np.random.SeedSequence().generate_state(self.lanes, np.uint64)
        self._allocate()

    def _allocate(self) -> None:
        from decisiongym.core.jit.compilation import specialise

        task, lanes = self.task, self.lanes
        self.observation_space, self.action_space = task.observation_space, task.action_space
        everyone = np.tile(np.arange(task.seats), (lanes, 1))
        self.seating = Seating(np.ones(everyone.shape, bool), everyone, np.full(lanes, -1))
        self._observers: dict[str, tuple[Callable[[], None], np.ndarray]] = {}
        # Full width, so that no wrong action is narrowed into range before it is checked.
        wide = np.float64 if np.dtype(task.action_space.dtype).kind == "f" else np.int64
        self.actions = allocate(task.action_space, lanes, task.seats).astype(wide)
        reward_shape = shape_of(task.reward_space) if task.reward_space else ()
        self._buffers = out = Buffers(
            allocate(self.observation_space, lanes, task.seats),
            np.zeros((lanes, task.seats, *reward_shape)),
            np.zeros(lanes, bool),
            np.zeros(lanes, bool),
            {name: self.states[name] for name in task.info_fields},
        )
        # Freeing one larger block raises glibc's thresholds. Otherwise it hands each step's copy of a large
        # observation back to the system, and the page faults cost five times the step.
        np.empty(min(8 * out.observation.nbytes, 30 * 2**20), np.uint8)
        low, high = (np.tile(limit, task.seats).astype(wide) for limit in bounds(task.action_space))
        self._limits = (self.actions.reshape(lanes, -1), low, high)
        arguments = (
            *(task.rules.params, task.horizon, self.states, self.actions, out.observation, out.reward),
            *(out.reward.reshape(-1), out.terminated, out.truncated),
        )
        loop = _lane_loop(task.rules.reset, task.rules.step, task.forms[task.options.observation].observe)
        operations = np.zeros(lanes, np.uint8)
        self._check = specialise(_first_refused_lane, self.states, operations, *self._limits)
        self._run = functools.partial(specialise(loop, *arguments, operations, 0, lanes), *arguments)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        if operations.dtype.char != "B" or operations.shape != (self.lanes,):
            raise InputError(f"operations are {self.lanes} values of type uint8")
        operations = np.ascontiguousarray(operations)
        if (refused := self._check(self.states, operations, *self._limits)) != _NO_LANE:
            raise self._refusal(refused)
        if options:
            self.task.arrange(self.states, operations == RESET, options)
        if self.threads == 1:
            self._run(operations, 0, self.lanes)
        else:
            self._run_in_threads(operations)
        return self._buffers

    def _run_in_threads(self, operations: np.ndarray) -> None:
        own, *slices = itertools.pairwise(self.lanes * part // self.threads for part in range(self.threads + 1))
        pool = _lane_threads(len(slices), os.getpid())
        others = [pool.submit(self._run, operations, *ends) for ends in slices]
        self._run(operations, *own)
        for other in others:
            other.result()

    def observe(self, form: str) -> np.ndarray:
        if form == self.task.options.observation:
            return self._buffers.observation
        if form not in self._observers:
            from decisiongym.core.jit.compilation import specialise

            if form not in self.task.forms:
                raise InputError(unknown_name("observation form", form, self.task.forms))
            space, observe, _ = self.task.forms[form]
            arguments = (self.task.rules.params, self.states, allocate(space, self.lanes, self.task.seats))
            loop = specialise(_observing_loop(observe), *arguments)
            self._observers[form] = functools.partial(loop, *arguments), arguments[-1]
        look, observations = self._observers[form]
        look()
        return observations

    def _refusal(self, lane: int) -> InputError:
        where = f" in lane {lane}" if self.lanes > 1 else ""
        if self.states["status"][lane] != RUNNING:
            return NotRunningError(f"no episode is running{where}: call reset() first")
        flat, low, high = self._limits
        fits = (flat[lane] >= low) & (flat[lane] <= high)
        seat = int(np.argmin(fits.reshape(self.task.seats, -1).all(axis=1)))
        who = f" of {self.task.seat_names[seat]}" if self.task.seats > 1 else ""
        return InputError(f"the action {self.actions[lane, seat]}{who}{where} is outside {self.task.action_space}")

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.states[chosen] = np.zeros((), self.states.dtype)
        self.states["key"][chosen] = keys

    def snapshot(self) -> Snapshot:
        return {"lanes": self.states.copy(), "rules": self.task.rules_digest}

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, dict) or snapshot.get("rules") != self.task.rules_digest:
            raise InputError(f"this is not a snapshot of {self.task!r}")
        if len(snapshot["lanes"]) != self.lanes:
            raise InputError(f"the snapshot has {len(snapshot['lanes'])} lanes, not {self.lanes}")
        self.states[...] = snapshot["lanes"]
        self._look()

    def _look(self) -> None:
        self._run((self.states["status"] != UNSTARTED) * np.uint8(_LOOK), 0, self.lanes)

    def __getstate__(self) -> tuple[Task, np.ndarray, int]:
        return self.task, self.states, self.threads

    def __setstate__(self, state: tuple[Task, np.ndarray, int]) -> None:
        self.task, self.states = state[0], state[1].copy()
        self.lanes, self.threads = len(self.states), state[2]
        self._allocate()
        self._look()
