"""The references of the teamwork tasks: the best responses that we know, or else a bound."""

import math
from importlib import resources

import numpy as np

from decisiongym.agents.teamwork.coin import Coin
from decisiongym.core.agent import Predictor
from decisiongym.core.partner import SPLITS, Partner, pool_of
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.envs.teamwork.bit_game.rules import PRIZE
from decisiongym.envs.teamwork.bit_game.task import BitGame
from decisiongym.envs.teamwork.foraging.task import Foraging
from decisiongym.envs.teamwork.predator_prey.task import PredatorPrey
from decisiongym.envs.teamwork.predator_prey.world import PREDATORS
from decisiongym.envs.teamwork.task import Teamwork
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.evaluation.cross_play import returns_by_partner
from decisiongym.evaluation.scoring import METRIC_RANGES
from decisiongym.loading.agents import agent_from_bytes, agent_of

_RESPONSES = resources.files(__package__) / "responses"
_FINAL_FACTOR = 4  # The chosen responses are measured on this many times the episodes that chose them.


def reference_of(task: Teamwork, episodes: int) -> Reference:
    """Return the reference for the pool of the task's split. A score on it has this many episodes."""
    if isinstance(task, BitGame):
        return _bit_game_bound(task)
    if task.winning_return is not None:
        ranges = {"win_rate": [0.0, 1.0], "*": [0.0, task.winning_return]}
        return Reference(task.winning_return, "bound", "Every episode is won.", {METRIC_RANGES: ranges})
    if isinstance(task, Foraging):
        trained_on: Teamwork = Foraging()
        bound = Reference(1.0, "bound", "All the food is eaten.", {METRIC_RANGES: {"*": [0.0, 1.0]}})
    else:
        trained_on = PredatorPrey()
        bound = Reference(float(PREDATORS * task.horizon), "bound", "Every predator is at the prey in every step.", {})
    # Learners pass the scripted teams by far, so without trained responses we know of no value near the best.
    if task.replace(horizon=trained_on.horizon).rules_digest != trained_on.rules_digest:
        return bound._replace(how=f"{bound.how} No responses were trained for these options.")
    best = _best_known(task, trained_on, episodes)
    return best._replace(details={**bound.details, **best.details})


def trained_responses(task: Teamwork) -> dict[str, Predictor]:
    """Open the agents that ``scripts/train_responses.py`` trained on this task, which has its default options."""
    folder = _RESPONSES / task.name.removeprefix("decisiongym/")
    responses = {}
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".zip"):
            responses[f"response to {file.name.removesuffix('.zip')}"] = agent_from_bytes(file.read_bytes(), file)
    return responses


def _best_known(task: Teamwork, trained_on: Teamwork, episodes: int) -> Reference:
    """Choose the best candidate for each number of controlled seats and each partner, and measure it afresh."""
    scripted = [partner for split in SPLITS for partner in pool_of(None, split, trained_on.default_partners)]
    known = {partner.digest for partner in scripted}
    strangers = [partner for partner in task.pool if partner.digest not in known]
    responses = trained_responses(trained_on)
    candidates = responses | _agents_of(scripted, "scripted", task) | _agents_of(strangers, "the partner", task)
    runners = [EpisodeRunner(agent, task) for agent in candidates.values()]

    seed = derive_seed(0, "choosing the best responses")
    winners = np.argmax([returns_by_partner(runner, seed, episodes).mean(axis=0) for runner in runners], axis=0)

    names = list(candidates)
    counts = sorted(set(task.controlled_counts))
    repeats = math.ceil(_FINAL_FACTOR * episodes / winners.size)
    returns = np.zeros(winners.shape)
    chosen = []
    for (row, partner), winner in np.ndenumerate(winners):
        options = {"num_controlled": np.full(repeats, counts[row]), "partner": np.full(repeats, partner)}
        seed = derive_seed(0, f"measuring the best response to partner {partner} in {counts[row]} seats")
        earned = float(sample_returns(runners[winner], seed, repeats, options=options).mean())
        returns[row, partner] = earned
        label = task.pool[partner].label
        chosen.append({"partner": label, "seats": counts[row], "response": names[winner], "return": earned})

    how = (
        f"For each partner and number of controlled seats, the best of {len(responses)} trained responses and "
        f"{len(candidates) - len(responses)} teams of partners, measured again on fresh episodes."
    )
    if strangers or task.horizon != trained_on.horizon or not set(counts) <= set(trained_on.controlled_counts):
        how += " The responses were trained for other partners, seats or another horizon, so a learner may pass it."
    return Reference(float(returns.mean()), "best-known", how, {"responses": chosen})


def _agents_of(partners: list[Partner], kind: str, task: Teamwork) -> dict[str, Predictor]:
    return {f"{kind} {partner.label}": agent_of(partner, task) for partner in partners}


def _bit_game_bound(task: BitGame) -> Reference:
    perfect_return = PRIZE * task.horizon
    details = {METRIC_RANGES: {"*": [0.0, perfect_return]}}
    chances = []
    for partner in task.pool:
        agent = agent_of(partner, task)
        if not isinstance(agent, Coin):
            return Reference(perfect_return, "bound", "The prize at every step.", details)
        for count in sorted(set(task.controlled_counts)):
            chances.append(_best_chance(task.seats - count, agent.settings.probability))
    how = "What seats that knew one another and the partners' odds would earn."
    return Reference(perfect_return * float(np.mean(chances)), "bound", how, details)


def _best_chance(coins: int, probability: float) -> float:
    """Return the best chance of the bit game's prize beside this many coins, which each show 1 with ``probability``.

    The controlled seats win by picking no 1 if the coins show exactly one, and by picking one if they show none.
    """
    exactly_one = coins * probability * (1 - probability) ** max(coins - 1, 0)
    none = (1 - probability) ** coins
    return max(exactly_one, none)
