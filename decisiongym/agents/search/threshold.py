"""The informed searcher."""

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.envs.search import rules
from decisiongym.envs.search.informed import expected_gain
from decisiongym.envs.search.task import VerifySearch


class Threshold(Agent[NoSettings]):
    """Knows each candidate's chance h and its own expected cost J, and verifies exactly when h·J is worth the price."""

    observation = "state"
    privileged = True
    task: VerifySearch

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        state = observation.T.astype(np.float64)
        costs = self.task.costs
        if self.task.has_own_candidates:
            is_worth_it = state[rules.BEST_CHANCE] * state[rules.INFORMED_COST] >= costs.verify
        else:
            # The gain rises with J. So J is at least the cost that breaks even if that gains no more than J does.
            ceiling = state[rules.CEILING]
            sharpness = state[rules.SHARPNESS]
            with np.errstate(all="ignore"):  # With a chance of 0, no cost breaks even.
                break_even = costs.verify / (ceiling * state[rules.BEST_QUANTILE] ** sharpness)
                is_worth_it = expected_gain(break_even, ceiling, sharpness, costs.verify) <= costs.generate
        return np.where(is_worth_it & (state[rules.IS_EMPTY] == 0), rules.VERIFY, rules.GENERATE)
