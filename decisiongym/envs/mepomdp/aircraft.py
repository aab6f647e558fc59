"""The encounter of Friend or Foe, and its POMDP."""

import itertools
from typing import NamedTuple

import numpy as np

from decisiongym.envs.common.tabular.model import Model

DISTANCES = 10
VISIBILITIES = 5
ENDINGS = ("safe", "base-lost", "foe-down", "friend-down")
SAFE, BASE_LOST, FOE_DOWN, FRIEND_DOWN = range(len(ENDINGS))
KINDS = ("friend", "foe")
NOTHING = 0
ABSORBED = 1
FIRST_REPORT = 2

_APPROACH_CHANCE = 0.8
_REWARDS = {BASE_LOST: -100.0, FOE_DOWN: 20.0, FRIEND_DOWN: -30.0}


class _Action(NamedTuple):
    visibility_step: int
    visibility_chance: float
    right_kind: float | None
    """The chance that the report has the right kind. None: there is no report."""
    distance_error: float
    """The chance that its distance is off by one, each way."""


_ACTIONS = {
    "active": _Action(1, 0.95, 0.8, 0.05),
    "passive": _Action(1, 0.1, 0.6, 0.1),
    "wait": _Action(-1, 0.25, None, 0.0),
    "attack": _Action(1, 0.8, 0.8, 0.05),
}


class Aircraft(NamedTuple):
    """A state in which the encounter goes on."""

    is_foe: int
    distance: int
    visibility: int
    """Of the base, to the aircraft."""

    @property
    def state(self) -> int:
        """Its index."""
        return len(ENDINGS) + (self.is_foe * DISTANCES + self.distance) * VISIBILITIES + self.visibility

    @property
    def name(self) -> str:
        """Such as ``foe-d2-v4``."""
        return f"{KINDS[self.is_foe]}-d{self.distance}-v{self.visibility}"


AIRCRAFT = [Aircraft(*values) for values in itertools.product(range(2), range(DISTANCES), range(VISIBILITIES))]
"""In the order of their states, which follow the endings."""


def friend_or_foe() -> Model:
    """The model, with a start for a foe at (1, 0), a foe at (2, 4) and a friend at (2, 0)."""
    states = len(ENDINGS) + len(AIRCRAFT)
    transitions = np.zeros((len(_ACTIONS), states, states))
    emissions = np.zeros((len(_ACTIONS), states, FIRST_REPORT + 2 * DISTANCES))
    rewards = np.zeros((1, states, states))
    for ending in range(len(ENDINGS)):
        transitions[:, ending, ending] = 1
        emissions[:, ending, ABSORBED] = 1
        rewards[0, len(ENDINGS) :, ending] = _REWARDS.get(ending, 0)
    for index, (name, action) in enumerate(_ACTIONS.items()):
        for aircraft in AIRCRAFT:
            _write_transitions(aircraft, action, name == "attack", transitions[index, aircraft.state])
            _write_report(aircraft, action, emissions[index, aircraft.state])
    return Model(
        transitions,
        emissions,
        rewards,
        initial_states=[Aircraft(1, 1, 0).state, Aircraft(1, 2, 4).state, Aircraft(0, 2, 0).state],
        states=[*ENDINGS, *(aircraft.name for aircraft in AIRCRAFT)],
        actions=_ACTIONS,
        observations=["nothing", "absorbed", *(f"{kind}-d{d}" for kind in KINDS for d in range(DISTANCES))],
    )


def _write_transitions(aircraft: Aircraft, action: _Action, attacks: bool, row: np.ndarray) -> None:
    hit = ((DISTANCES - aircraft.distance) / DISTANCES) ** 2 if attacks else 0.0
    row[FOE_DOWN if aircraft.is_foe else FRIEND_DOWN] = hit
    if aircraft.distance == 0:
        destroys = aircraft.is_foe * (0.25 + 0.1 * aircraft.visibility)
        row[BASE_LOST] = (1 - hit) * destroys
        row[SAFE] = (1 - hit) * (1 - destroys)
        return
    changed = min(max(aircraft.visibility + action.visibility_step, 0), VISIBILITIES - 1)
    distances = [(aircraft.distance - 1, _APPROACH_CHANCE), (aircraft.distance, 1 - _APPROACH_CHANCE)]
    visibilities = [(changed, action.visibility_chance), (aircraft.visibility, 1 - action.visibility_chance)]
    for (distance, distance_chance), (visibility, visibility_chance) in itertools.product(distances, visibilities):
        row[Aircraft(aircraft.is_foe, distance, visibility).state] += (1 - hit) * distance_chance * visibility_chance


def _write_report(aircraft: Aircraft, action: _Action, row: np.ndarray) -> None:
    if action.right_kind is None:
        row[NOTHING] = 1
        return
    kinds = [(aircraft.is_foe, action.right_kind), (1 - aircraft.is_foe, 1 - action.right_kind)]
    errors = [(-1, action.distance_error), (0, 1 - 2 * action.distance_error), (1, action.distance_error)]
    for (kind, kind_chance), (error, error_chance) in itertools.product(kinds, errors):
        distance = min(max(aircraft.distance + error, 0), DISTANCES - 1)
        row[FIRST_REPORT + DISTANCES * kind + distance] += kind_chance * error_chance
