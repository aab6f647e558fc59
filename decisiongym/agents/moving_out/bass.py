"""BASS (Kang et al., 2025): a diffusion policy with behaviour augmentation, simulation and selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from decisiongym.agents.moving_out.augmentation import Augmenter
from decisiongym.agents.moving_out.chunks import CODE_WIDTH, Windows
from decisiongym.agents.moving_out.diffusion import Diffusion, DiffusionSettings
from decisiongym.agents.moving_out.fitting import fit
from decisiongym.agents.moving_out.futures import distances_at, play_out, restore
from decisiongym.core.engine import Engine
from decisiongym.core.options import Count, NonNegative, Probability, option
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.moving_out.observations import DELIVERED, ITEM_WIDTH, ITEMS, MINE, PARTNER, THEIRS
from decisiongym.envs.moving_out.task import MovingOut

_MODEL_SHARE, _MODEL_RATE = 0.5, 3e-3  # The model trains on this share of the policy's budget.
_MOST_FUTURES = 4096


@dataclass(frozen=True)
class BassSettings(DiffusionSettings):
    pose_noise: NonNegative = option(0.02, "Augment: the standard deviation added to the partner's position. 0: off.")
    swap: Probability = option(0.2, "Augment: the chance that a window gets a matching window's partner. 0: off.")
    simulate: bool = option(True, "Whether it learns a model. Without one it selects the chunk nearest the others.")
    candidates: Count = option(4, "Select: chunks sampled for a decision. 1: off.")
    partner_chunks: Count = option(1, "Chunks sampled for the partner. Each candidate is scored against all.")
    margin: NonNegative = option(0.05, "How much nearer the goals a candidate must end to replace the first.")


class Bass(Diffusion):
    """BASS: a diffusion policy on augmented partners, which selects among its chunks with a learned model."""

    Settings: ClassVar[type[Any]] = BassSettings

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._slots = np.arange(ITEMS, self.inputs, ITEM_WIDTH)
        self._positions = (np.array([0, PARTNER, *self._slots])[:, None] + (0, 1)).ravel()

    @property
    def learns_model(self) -> bool:
        """Whether it has a use for one."""
        return self.settings.simulate and self.settings.candidates > 1

    def build_network(self) -> Any:
        from decisiongym.agents.moving_out.networks import LatentDynamics

        network = super().build_network()
        if self.learns_model:
            network["model"] = LatentDynamics(self.inputs, len(self._positions), self.settings.predicted * CODE_WIDTH)
        return network

    def prepare_training(self, windows: Windows, budget: int, done: int) -> tuple[Callable[[np.ndarray], Any], Any]:
        if self.learns_model and not done:
            self._fit_model(windows, max(round(_MODEL_SHARE * budget), 1))
        noise, swap = self.settings.pose_noise, self.settings.swap
        if not (noise or swap):
            return super().prepare_training(windows, budget, done)
        return Augmenter(windows, self.task.map.arena, noise, swap), [self.task.map.arena, noise, swap]

    def _fit_model(self, windows: Windows, budget: int) -> None:
        model, size = self.network["model"], self.settings.batch_size
        model.standardise.fit(self.tensor(windows.rows))
        positions = windows.rows[:, self._positions]
        changes = positions[windows.last] - positions[windows.first]

        def loss() -> Any:
            chosen = np.random.randint(len(changes), size=size)
            rows = windows.rows[windows.first[chosen]]
            parts = rows, windows.chunks[chosen], windows.partner_chunks[chosen], changes[chosen]
            return model.loss(*map(self.tensor, parts))

        seed = derive_seed(self.seed, f"model after {self.steps}")
        for _ in fit(model, loss, windows, seed, _MODEL_RATE, size, budget, 0):
            pass

    def choose(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        settings, lanes = self.settings, np.arange(len(rows))
        candidates = self.sample(rows, streams, settings.candidates)
        if settings.candidates == 1 or not settings.simulate:
            spread = np.square(candidates - candidates.mean(axis=1, keepdims=True)).sum(axis=(2, 3))
            return candidates[lanes, spread.argmin(axis=1)]
        theirs = self.sample(restore(self.task, rows)[:, 1], streams, settings.partner_chunks)
        own = np.repeat(candidates, settings.partner_chunks, axis=1)
        distances = self.foresee(rows, own, np.tile(theirs, (1, settings.candidates, 1, 1)))
        # The normalised distance divides by a constant of the episode, so the plain sum ranks candidates alike.
        distances = distances.reshape(len(rows), settings.candidates, -1).mean(axis=2)
        distances[:, 0] -= settings.margin
        return candidates[lanes, distances.argmin(axis=1)]

    def foresee(self, rows: np.ndarray, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """The items' summed walkable distance after each pair of chunks, as (rows, futures)."""
        import torch

        with torch.no_grad():
            changes = self.network["model"].predict(*map(self.tensor, (rows[:, : self.inputs], own, theirs)))
        shifts = changes.cpu().numpy().reshape(*own.shape[:2], -1, 2)[:, :, 2:]
        places = rows[:, self._positions].reshape(len(rows), 1, -1, 2)[:, :, 2:]
        now, lengths = distances_at(self.task, places), np.linalg.norm(shifts, axis=-1)
        # A prediction that errs into a wall would otherwise read as a long detour.
        change = (distances_at(self.task, places + shifts) - now).clip(-lengths, lengths)
        settled = rows[:, self._slots + DELIVERED] > rows[:, self._slots + MINE] + rows[:, self._slots + THEIRS]
        return ((now + change) * ~settled[:, None]).sum(axis=2)


class ExactBass(Bass):
    """BASS that looks ahead in the simulator itself, to show what a perfect model would buy."""

    privileged = True
    learns_model = False

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._shown, self.observation = self.observation, "state"
        self._engines: dict[int, Engine] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engines": {}}

    def forms_needed(self) -> list[str]:
        return [self._shown]

    def _engine(self, lanes: int) -> Engine:
        if lanes not in self._engines:
            plain = MovingOut(map=self.task.map, horizon=self.settings.predicted)
            self._engines = dict(list(self._engines.items())[-2:]) | {lanes: Engine(plain, lanes)}
        return self._engines[lanes]

    def foresee(self, rows: np.ndarray, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        chunks = np.stack([own, theirs], axis=2).reshape(-1, 2, *own.shape[2:])
        starts, distances = np.repeat(rows, own.shape[1], axis=0), []
        for first in range(0, len(starts), _MOST_FUTURES):
            part = slice(first, first + _MOST_FUTURES)
            distances.append(play_out(self._engine(len(starts[part])), self.task, starts[part], chunks[part]))
        return np.concatenate(distances).reshape(own.shape[:2])
