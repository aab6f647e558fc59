"""The seeds that training and comparing derive from the user's.

The two commands differ in the seed that the agent is built with:

- ``train --seed S`` builds the agent with ``S`` itself, as ``make_agent(name, task, S)`` does.
- A comparison's run with seed ``S`` builds it with ``agent_seed(S)``.

Both then score it as ``evaluate(agent, task, S)`` does. The labels below are part of every stored result: another
label gives other numbers.
"""

from decisiongym.core.streams import derive_seed


def agent_seed(run_seed: int) -> int:
    """The seed of a comparison's agent in the run with this seed, and of the global generators while it learns."""
    return derive_seed(run_seed, "agent")


def train_globals_seed(seed: int) -> int:
    """The seed of the global generators while a command trains one agent, which is built with ``seed`` itself."""
    return derive_seed(seed, "globals")


def curve_seed(run_seed: int) -> int:
    """The seed of the episodes that a learning curve is measured on. The final score has other episodes."""
    return derive_seed(run_seed, "curve")


def partner_seed(seed: int) -> int:
    """The seed of a partner that a comparison trains, so that it is not a copy of a compared agent."""
    return derive_seed(seed, "partner")


def trial_seed(trial: int) -> int:
    """The seed of the agent in one trial of a search."""
    return derive_seed(trial, "tuning")


SHARED_LEARNING_SEED = 0
"""Builds an agent whose learning does not depend on its seed, and which all runs therefore share."""
SAMPLER_SEED = derive_seed(0, "search")
"""Seeds the sampler that chooses a search's settings."""
VALIDATION_SEED = derive_seed(0, "tuning")
"""Seeds the episodes that every trial of a search is scored on."""
RANDOM_PLAY_SEED = derive_seed(0, "the floor of the scale")
"""Seeds the episodes of random play, whose score is the 0 of a normalised score."""
