"""``fighter``: a scripted unit in combat."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from decisiongym.agents.teamwork.scripted import Scripted
from decisiongym.core.agent import Memory
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.core.options import NonNegative, Probability, option
from decisiongym.core.streams import draw
from decisiongym.envs.teamwork.combat.observations import HEALTH, OWN_COOLDOWN, OWN_WIDTH, POSITION, ROW_WIDTH
from decisiongym.envs.teamwork.combat.task import Combat
from decisiongym.envs.teamwork.combat.world import (
    FIELD_SIZE,
    FIRST_ATTACK,
    NOBODY,
    STOP,
    TICK_SECONDS,
    TICKS_PER_STEP,
    X,
    Y,
    direction_of,
    move_towards,
)
from decisiongym.loading.seat_policies import SKIPPED_ROW

Focus = Literal["closest", "weakest", "strongest", "first", "last"]
_CLOSEST, _WEAKEST, _STRONGEST, _FIRST, _LAST = range(len(get_args(Focus)))

_STEP_SECONDS = TICKS_PER_STEP * TICK_SECONDS
_BORDER_MARGIN = 1.0
_TIE_BREAK = 1e-3  # Among enemies of equal health it prefers the closer. This is too little to outweigh a hit.


@dataclass(frozen=True)
class FighterSettings:
    """The settings of ``fighter``."""

    focus: Focus = option("weakest", "Which of the enemies in range it attacks, by distance, health or number.")
    kite: NonNegative = option(0.0, "While its weapon cools, it backs away from an enemy that is nearer than this.")
    retreat: Probability = option(
        0.0, "Below this share of its health, it backs away while no healthier teammate stands between it and danger."
    )
    noise: Probability = option(0.02, "The chance that it makes a random move in a step.")


class FighterStyle(Record):
    """``FighterSettings`` for kernels, and what it knows of its team, whose units are all of one kind."""

    focus: int = stored(np.int64)
    kite: float = stored(np.float64)
    retreat: float = stored(np.float64)
    noise: float = stored(np.float64)
    teammates: int = stored(np.int64)
    enemies: int = stored(np.int64)
    stride: float = stored(np.float64)
    """How far it moves in a step."""
    range: float = stored(np.float64)
    sight: float = stored(np.float64)
    cooldown: float = stored(np.float64)


class Fighter(Scripted[FighterSettings]):
    """A scripted unit, whose settings are its convention of whom to attack and when to back away."""

    Settings = FighterSettings
    plays = Combat
    form = "units"
    task: Combat

    @property
    def styles(self) -> np.ndarray:
        settings = self.settings
        unit = self.task.units[0]
        convention = (get_args(Focus).index(settings.focus), settings.kite, settings.retreat, settings.noise)
        sides = (self.task.seats - 1, len(self.task.units) - self.task.seats)
        abilities = (unit["speed"] * _STEP_SECONDS, unit["range"], unit["sight"], unit["cooldown"])
        return np.array([(*convention, *sides, *abilities)], FighterStyle.dtype())

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        _fight(styles, style_by_row, observation, memory[0], actions)


@compiled
def _fight(
    styles: np.ndarray, style_by_row: np.ndarray, observations: np.ndarray, streams: np.ndarray, actions: np.ndarray
) -> None:
    """Write one action for each row of ``observations`` that is not skipped."""
    for row in range(len(actions)):
        if style_by_row[row] != SKIPPED_ROW:
            actions[row] = _action(styles[style_by_row[row]], observations[row], draw(streams[row]))


@kernel
def _action(style: FighterStyle, observation: np.ndarray, chance: float) -> int:
    own = observation[-OWN_WIDTH:]
    if own[HEALTH] == 0:
        return STOP
    if chance < style.noise:
        move = int(chance / style.noise * STOP)
        return move if _is_safe(style, own, move) else STOP
    closest = _pick_enemy(style, observation, _CLOSEST, math.inf)
    if closest == NOBODY:  # The enemies cross the centre of the field.
        return move_towards(0.5 - own[POSITION + X], 0.5 - own[POSITION + Y])

    threat = observation[ROW_WIDTH * (style.teammates + closest) :]
    is_cooling = own[OWN_COOLDOWN] * style.cooldown >= _STEP_SECONDS
    if (is_cooling and _distance(style, threat) < style.kite) or _should_take_cover(style, observation, threat):
        return _move_away(style, own, threat)
    target = _pick_enemy(style, observation, style.focus, style.range)
    if target != NOBODY:
        return FIRST_ATTACK + target
    return move_towards(threat[POSITION + X], threat[POSITION + Y])


@kernel
def _distance(style: FighterStyle, row: np.ndarray) -> float:
    return style.sight * math.sqrt(row[POSITION + X] ** 2 + row[POSITION + Y] ** 2)


@kernel
def _pick_enemy(style: FighterStyle, observation: np.ndarray, focus: int, within: float) -> int:
    """Return the enemy that comes first by this focus, of those that it sees within this distance."""
    picked = NOBODY
    least = math.inf
    for enemy in range(style.enemies):
        row = observation[ROW_WIDTH * (style.teammates + enemy) :]
        distance = _distance(style, row)
        if row[HEALTH] == 0 or distance >= within:
            continue
        rank = distance
        if focus == _WEAKEST:
            rank = _TIE_BREAK * distance + row[HEALTH]
        elif focus == _STRONGEST:
            rank = _TIE_BREAK * distance - row[HEALTH]
        elif focus == _FIRST:
            rank = enemy
        elif focus == _LAST:
            rank = -enemy
        if rank < least:
            picked = enemy
            least = rank
    return picked


@kernel
def _should_take_cover(style: FighterStyle, observation: np.ndarray, threat: np.ndarray) -> bool:
    """Return whether it is hurt, and sees healthier teammates, of which none is nearer to the threat than itself."""
    health = observation[-OWN_WIDTH + HEALTH]
    if health >= style.retreat:
        return False
    sees_cover = False
    for teammate in range(style.teammates):
        row = observation[ROW_WIDTH * teammate :]
        if row[HEALTH] > health:
            sees_cover = True
            x = threat[POSITION + X] - row[POSITION + X]
            y = threat[POSITION + Y] - row[POSITION + Y]
            if style.sight * math.sqrt(x * x + y * y) < _distance(style, threat):
                return False
    return sees_cover


@kernel
def _is_safe(style: FighterStyle, own: np.ndarray, move: int) -> bool:
    """Return whether a move ends clear of the border that it heads for."""
    east, north = direction_of(move)
    from_centre = FIELD_SIZE * (east * (own[POSITION + X] - 0.5) + north * (own[POSITION + Y] - 0.5))
    return from_centre + style.stride < FIELD_SIZE / 2 - _BORDER_MARGIN


@kernel
def _move_away(style: FighterStyle, own: np.ndarray, threat: np.ndarray) -> int:
    """Return the safe move that leads the most directly away from the threat."""
    best = STOP
    least = math.inf
    for move in range(STOP):
        east, north = direction_of(move)
        approach = east * threat[POSITION + X] + north * threat[POSITION + Y]
        if approach < least and _is_safe(style, own, move):
            best = move
            least = approach
    return best
