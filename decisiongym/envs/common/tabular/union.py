"""Several environments as one model."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import block_diag, vstack

from decisiongym.core.errors import InputError, listed
from decisiongym.core.names import names_for
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model, Outcomes, RewardRule


def union(models: Iterable[Model], names: Sequence[str] | None) -> Model:
    """The states side by side, with the actions and observations in the first model's order."""
    parts = list(models)
    if not parts or not all(isinstance(part, Model) for part in parts):
        raise InputError("a union takes a list of one or more models")
    labels = names_for("environment", names or [f"env{index}" for index in range(len(parts))], len(parts))
    first, sizes = parts[0], [len(part.states) for part in parts]
    limits.check_counts(states=sum(sizes), actions=len(first.actions))
    offsets = np.cumsum([0, *sizes])
    pairs = list(zip(labels, parts, strict=True))
    actions = [_matched("actions", first.actions, part.actions, labels[0], label) for label, part in pairs]
    symbols = [
        _matched("observations", first.observations, part.observations, labels[0], label) for label, part in pairs
    ]
    transitions, emissions = [], []
    for own in np.transpose(actions):
        rows = [slice(action * size, (action + 1) * size) for action, size in zip(own, sizes, strict=True)]
        transitions.append(block_diag([part.transitions[row] for part, row in zip(parts, rows, strict=True)]))
        emissions.append(
            vstack([part.emissions[row][:, order] for part, row, order in zip(parts, rows, symbols, strict=True)])
        )

    def rewards(at: Outcomes) -> np.ndarray:
        found = np.zeros(len(at.state))
        for index, part in enumerate(parts):
            own, offset = (at.state >= offsets[index]) & (at.state < offsets[index + 1]), offsets[index]
            symbol = None if at.observation is None else symbols[index][at.observation[own]]
            action, state, next_state = actions[index][at.action[own]], at.state[own], at.next_state[own]
            found[own] = part.rewards_at(
                Outcomes(action, state - offset, next_state - offset, symbol, at.probability[own])
            )
        return found

    return Model(
        transitions,
        emissions,
        RewardRule(rewards, any(part.rewards_by_observation for part in parts)),
        block_diag([part.starts for part in parts]),
        states=[f"{label}/{state}" for label, part in pairs for state in part.states],
        actions=first.actions,
        observations=first.observations,
        start_names=[
            label if len(part.start_names) == 1 else f"{label}/{start}"
            for label, part in pairs
            for start in part.start_names
        ],
        discount=first.discount if len({part.discount for part in parts}) == 1 else None,
    )


def _matched(kind: str, wanted: Sequence[str], own: Sequence[str], first: str, label: str) -> np.ndarray:
    """Where each wanted name stands among a model's own."""
    if different := set(wanted) ^ set(own):
        raise InputError(
            f"a union matches {kind} by name, and {first} and {label} do not share: {listed(sorted(different))}"
        )
    places = {name: index for index, name in enumerate(own)}
    return np.array([places[name] for name in wanted])
