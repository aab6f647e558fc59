"""Laying the tables of several models side by side."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import block_diag, csr_array, sparray, vstack

from decisiongym.core.errors import InputError, listed
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.tables import Outcomes


class Member(Protocol):
    """What a union reads of each of its models."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    start_names: tuple[str, ...]
    transitions: csr_array
    emissions: csr_array

    def rewards_at(self, wanted: Outcomes) -> np.ndarray: ...


class UnionTables:
    """The union of some models: their states in turn, with the actions and observations in the first one's order.

    Args:
        members: The models.
        labels: A name for each, which goes before the names of its states and starts.

    Raises:
        InputError: The union is too large, or the models differ in the names of their actions or observations.
    """

    def __init__(self, members: Sequence[Member], labels: Sequence[str]) -> None:
        self._members = members
        self._labels = labels
        sizes = [len(member.states) for member in members]
        self._action_count = len(members[0].actions)
        limits.check_counts(states=sum(sizes), actions=self._action_count)
        self._first_states = np.cumsum([0, *sizes])
        self._action_orders = _orders("actions", [member.actions for member in members], labels)
        self._symbol_orders = _orders("observations", [member.observations for member in members], labels)

    def state_names(self) -> list[str]:
        """Each model's label and then its own name for the state."""
        return [
            f"{label}/{state}"
            for label, member in zip(self._labels, self._members, strict=True)
            for state in member.states
        ]

    def start_names(self) -> list[str]:
        """Like ``state_names``, but a model's only start goes by the label alone."""
        names = []
        for label, member in zip(self._labels, self._members, strict=True):
            if len(member.start_names) == 1:
                names.append(label)
            else:
                names += [f"{label}/{start}" for start in member.start_names]
        return names

    def transitions(self) -> list[sparray]:
        """One matrix for each action."""
        matrices = []
        for action in range(self._action_count):
            blocks = [member.transitions[self._rows(index, action)] for index, member in enumerate(self._members)]
            matrices.append(block_diag(blocks))
        return matrices

    def emissions(self) -> list[sparray]:
        """One matrix for each action."""
        matrices = []
        for action in range(self._action_count):
            blocks = [
                member.emissions[self._rows(index, action)][:, self._symbol_orders[index]]
                for index, member in enumerate(self._members)
            ]
            matrices.append(vstack(blocks))
        return matrices

    def rewards_at(self, outcomes: Outcomes) -> np.ndarray:
        """The reward of each outcome, in the model that its state belongs to."""
        rewards = np.zeros(len(outcomes.state))
        for index, member in enumerate(self._members):
            first_state = self._first_states[index]
            inside = (outcomes.state >= first_state) & (outcomes.state < self._first_states[index + 1])
            observation = None
            if outcomes.observation is not None:
                observation = self._symbol_orders[index][outcomes.observation[inside]]
            member_outcomes = Outcomes(
                action=self._action_orders[index][outcomes.action[inside]],
                state=outcomes.state[inside] - first_state,
                next_state=outcomes.next_state[inside] - first_state,
                observation=observation,
                probability=outcomes.probability[inside],
            )
            rewards[inside] = member.rewards_at(member_outcomes)
        return rewards

    def _rows(self, index: int, action: int) -> slice:
        """The rows of one model's tables that belong to an action of the union."""
        states = len(self._members[index].states)
        member_action = self._action_orders[index][action]
        return slice(member_action * states, (member_action + 1) * states)


def _orders(kind: str, names_by_member: Sequence[Sequence[str]], labels: Sequence[str]) -> list[np.ndarray]:
    """For each model, where each of the first model's names stands among its own."""
    first_names = names_by_member[0]
    orders = []
    for label, names in zip(labels, names_by_member, strict=True):
        unshared = sorted(set(first_names) ^ set(names))
        if unshared:
            raise InputError(
                f"a union matches {kind} by name, and {labels[0]} and {label} do not share: {listed(unshared)}"
            )
        indices = {name: index for index, name in enumerate(names)}
        orders.append(np.array([indices[name] for name in first_names]))
    return orders
