"""Other ways to act with a trained diffusion policy. They are for scoring it, and they share its weights."""

import numpy as np

from decisiongym.agents.moving_out.diffusion import Diffusion
from decisiongym.agents.moving_out.futures import ExactModel
from decisiongym.core.errors import InputError

_JOINT_CANDIDATES = 4


class Unselected(Diffusion):
    """Runs the first chunk that an agent's policy samples, as ``bass`` does with one candidate."""

    def __init__(self, agent: Diffusion) -> None:
        settings = agent.settings
        super().__init__(
            agent.task,
            agent.seed,
            predicted=settings.predicted,
            executed=settings.executed,
            denoising_steps=settings.denoising_steps,
            device=settings.device,
        )
        self.network = agent.network


class JointSelection(Unselected):
    """The selection of the authors' evaluator. It is privileged, since it steers the partner.

    It samples pairs of chunks from the agent's policy and the partner's, and plays the steps that would be run in a
    copy of the simulator. It runs the best pair, so it needs both seats: two rows an episode, the agent's first.

    Raises:
        InputError: The partner is no diffusion policy, or its chunks have another length.
    """

    privileged = True

    def __init__(self, agent: Diffusion, partner: object) -> None:
        super().__init__(agent)
        steps = self.settings.predicted
        if not isinstance(partner, Diffusion) or partner.settings.predicted != steps:
            raise InputError(f"joint selection needs partners that are diffusion policies with predicted = {steps}")
        self._partner = partner
        self._model = ExactModel(self.task, self.settings.executed)

    def choose(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        # Every row's draws come from its own stream, and are written back to it.
        own_streams = streams[0::2].copy()
        partner_streams = streams[1::2].copy()
        chunks = self.sample(rows[0::2], own_streams, _JOINT_CANDIDATES)
        partner_chunks = self._partner.sample(rows[1::2], partner_streams, _JOINT_CANDIDATES)
        streams[0::2] = own_streams
        streams[1::2] = partner_streams

        best = self._model.distances_after(rows[0::2], chunks, partner_chunks).argmin(axis=1)
        pairs = np.stack([chunks, partner_chunks], axis=2)[np.arange(len(best)), best]
        return pairs.reshape(len(rows), *pairs.shape[2:])
