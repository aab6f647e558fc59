"""BASS (Kang et al., 2025): a diffusion policy with behaviour augmentation, simulation and selection."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from decisiongym.agents.moving_out.augmentation import Augmenter, ConsistentAugmenter
from decisiongym.agents.moving_out.chunks import CODE_WIDTH, Windows
from decisiongym.agents.moving_out.diffusion import Diffusion, DiffusionSettings, ObservationSource
from decisiongym.agents.moving_out.fitting import Generators, Objective
from decisiongym.agents.moving_out.futures import ExactModel, distances_at, restore
from decisiongym.agents.moving_out.scene_guard import require_scenes
from decisiongym.core.limits import SmallCount
from decisiongym.core.options import NonNegative, Probability, option
from decisiongym.core.task import Task
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.state import FIRST_ITEM

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.moving_out.networks import Networks

_MODEL_SHARE = 0.5  # The model trains on this many examples for each of the policy's.
_MODEL_LEARNING_RATE = 3e-3
_AUGMENTERS = {"consistent": ConsistentAugmenter, "authors": Augmenter}
_PAPER = {"augmentation": "authors", "pose_noise": 0.1, "swap": 1.0, "margin": 0.0}


@dataclass(frozen=True)
class BassSettings(DiffusionSettings):
    """The settings of ``bass`` and ``bass-exact``."""

    recipe: Literal["tuned", "paper"] = option(
        "tuned", "Other defaults: `paper` has the authors' augmentation and noise, always swaps, and has no margin."
    )
    augmentation: Literal["consistent", "authors"] = option(
        "consistent", "Whether a changed partner still fits the scene, or its numbers change as in the authors' code."
    )
    pose_noise: NonNegative = option(
        0.02, "The standard deviation of the noise that training adds to the partner. 0 turns it off."
    )
    swap: Probability = option(
        0.2, "The chance that a training example gets the partner of a matching one. 0 turns it off."
    )
    simulate: bool = option(
        True, "Whether it selects by looking ahead. If not, it selects the candidate nearest to the others."
    )
    candidates: SmallCount = option(4, "How many chunks it samples to select from. 1 turns selection off.")
    partner_chunks: SmallCount = option(
        1, "How many chunks it samples for the partner. Each candidate is tried with all."
    )
    margin: NonNegative = option(0.05, "How much nearer to the goals a candidate must end to replace the first.")


class Bass(Diffusion):
    """BASS: a diffusion policy on augmented partners, which selects among its chunks with a learned model."""

    Settings = BassSettings
    settings: BassSettings
    recipes = MappingProxyType({"paper": _PAPER})

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        body_columns = np.array([0, columns.PARTNER, *self.item_columns])
        self._position_columns = (body_columns[:, None] + (columns.X, columns.Y)).ravel()

    @property
    def looks_ahead(self) -> bool:
        """Whether it selects a chunk by the future that it leads to."""
        return self.settings.simulate and self.settings.candidates > 1

    @property
    def learns_model(self) -> bool:
        """Whether it has a model of the dynamics to train."""
        return self.looks_ahead

    def build_network(self) -> "Networks":
        from decisiongym.agents.moving_out.networks import LatentDynamics

        network = super().build_network()
        if self.learns_model:
            chunk_width = self.settings.predicted * CODE_WIDTH
            network.model = LatentDynamics(self.inputs, len(self._position_columns), chunk_width)
        return network

    def observation_source(self, windows: Windows) -> ObservationSource:
        """The windows' first observations with the partner changed, unless both augmentations are off."""
        if self.settings.pose_noise == 0 and self.settings.swap == 0:
            return super().observation_source(windows)
        augmenter = _AUGMENTERS[self.settings.augmentation]
        return augmenter(windows, self.task.map.arena, self.settings.pose_noise, self.settings.swap)

    def objectives(self, windows: Windows, budget: int) -> list[Objective]:
        objectives = super().objectives(windows, budget)
        if self.learns_model:
            objectives.insert(0, self._model_objective(windows, budget))
        return objectives

    def _model_objective(self, windows: Windows, policy_budget: int) -> Objective:
        model = self.network.model
        model.standardise.fit(self.tensor(windows.rows))
        positions = windows.rows[:, self._position_columns]
        shifts = positions[windows.last] - positions[windows.first]

        def loss(generators: Generators) -> "Tensor":
            chosen = generators.numpy.randint(len(shifts), size=self.settings.batch_size)
            return model.loss(
                rows=self.tensor(windows.rows[windows.first[chosen]]),
                chunks=self.tensor(windows.chunks[chosen]),
                partner_chunks=self.tensor(windows.partner_chunks[chosen]),
                shifts=self.tensor(shifts[chosen]),
                generator=generators.torch,
            )

        budget = max(round(_MODEL_SHARE * policy_budget), 1)
        return Objective("model", loss, _MODEL_LEARNING_RATE, budget)

    def guard_observation(self, observation: np.ndarray) -> None:
        require_scenes(observation)

    def choose(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        candidates = self.sample(rows, streams, self.settings.candidates)
        if self.looks_ahead:
            costs = self._expected_distances(rows, candidates, streams)
            costs[:, 0] -= self.settings.margin
        else:
            costs = np.square(candidates - candidates.mean(axis=1, keepdims=True)).sum(axis=(2, 3))
        return candidates[np.arange(len(rows)), costs.argmin(axis=1)]

    def _expected_distances(self, rows: np.ndarray, candidates: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """The items' summed distance after each candidate, averaged over chunks that the partner might play.

        The normalised distance divides this by a constant of the episode, so it would rank the candidates alike.
        """
        settings = self.settings
        partner_rows = restore(self.task, rows)[:, 1]
        partner_chunks = self.sample(partner_rows, streams, settings.partner_chunks)
        # One future for each pair of a candidate and a partner's chunk.
        paired_candidates = np.repeat(candidates, settings.partner_chunks, axis=1)
        paired_partner_chunks = np.tile(partner_chunks, (1, settings.candidates, 1, 1))
        distances = self.predict_outcome(rows, paired_candidates, paired_partner_chunks)
        return distances.reshape(len(rows), settings.candidates, -1).mean(axis=2)

    def predict_outcome(self, rows: np.ndarray, chunks: np.ndarray, partner_chunks: np.ndarray) -> np.ndarray:
        """Predict the items' summed walkable distance to the goals after both movers play a chunk.

        Args:
            rows: The observations to start from.
            chunks: This mover's chunks, as (rows, futures, steps, code).
            partner_chunks: The partner's, in the same shape.

        Returns:
            The distances, as (rows, futures).
        """
        import torch

        with torch.no_grad():
            inputs = self.tensor(rows[:, : self.inputs])
            predicted = self.network.model.predict(inputs, self.tensor(chunks), self.tensor(partner_chunks))
        futures = chunks.shape[1]
        item_shifts = predicted.cpu().numpy().reshape(len(rows), futures, -1, 2)[:, :, FIRST_ITEM:]
        item_positions = rows[:, self._position_columns].reshape(len(rows), 1, -1, 2)[:, :, FIRST_ITEM:]

        distances = distances_at(self.task, item_positions)
        changes = distances_at(self.task, item_positions + item_shifts) - distances
        # A prediction that errs into a wall would otherwise read as a long detour.
        shift_lengths = np.linalg.norm(item_shifts, axis=-1)
        changes = changes.clip(-shift_lengths, shift_lengths)

        slots = self.item_columns
        is_held = rows[:, slots + columns.HELD_BY_SELF] + rows[:, slots + columns.HELD_BY_PARTNER] > 0.5
        is_settled = (rows[:, slots + columns.DELIVERED] > 0.5) & ~is_held
        return np.where(is_settled[:, None], 0.0, distances + changes).sum(axis=2)


class ExactBass(Bass):
    """BASS that looks ahead in the simulator itself, to show what a perfect model would buy."""

    privileged = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._demonstrated_form = self.observation
        self.observation = "state"
        self._exact_model = ExactModel(self.task, self.settings.predicted)

    @property
    def learns_model(self) -> bool:
        return False

    def forms_needed(self) -> list[str]:
        return [self._demonstrated_form]

    def predict_outcome(self, rows: np.ndarray, chunks: np.ndarray, partner_chunks: np.ndarray) -> np.ndarray:
        return self._exact_model.distances_after(rows, chunks, partner_chunks)
