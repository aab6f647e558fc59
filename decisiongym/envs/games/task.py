"""``MatrixGame-v0``."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pydantic import Field, SkipValidation

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import Count, Natural, Probability, option
from decisiongym.core.partner import SPLITS
from decisiongym.core.probabilities import row_scales
from decisiongym.core.task import Form, Rules, View
from decisiongym.core.team import Pools, TeamOptions, TeamTask
from decisiongym.envs.common.answers import TaskWithAnswers
from decisiongym.envs.common.arrays import finite_array
from decisiongym.envs.games import harmonic, rules
from decisiongym.envs.games.presets import PRESETS

MOST_PROFILES = 100_000
MOST_PAYOFF = 1e30  # Observations are in single precision.

_RANDOM = "random"
_RANDOM_OPTIONS = ("players", "actions", "game_seed", "conflict")
_FRAMES_PER_DOUBLING_BITS = 3

AtLeastTwo = Annotated[int, Field(ge=2, le=MOST_PROFILES)]


@dataclass(frozen=True)
class GameOptions(TeamOptions):
    """The options of ``MatrixGame-v0``."""

    observation: str = option(
        "own", "The observation form: `own`, the seat's own feedback, or the privileged `state` with all strategies."
    )
    game: SkipValidation[str | ArrayLike] = option(
        "curved", f"Payoffs of shape (N, A, …, A), or one of the presets {', '.join(PRESETS)}, {_RANDOM}."
    )
    players: AtLeastTwo = option(3, "For `random`: the number of seats.")
    actions: AtLeastTwo = option(3, "For `random`: the number of each seat's actions.")
    game_seed: Natural = option(0, "For `random`: the seed of the payoffs and the weights.")
    conflict: Probability = option(1.0, "For `random`: 1 gives a harmonic game, 0 a potential game, and others a mix.")
    scale: Annotated[float, Field(gt=0, le=MOST_PAYOFF)] = option(1.0, "The size of a preset's largest payoff.")
    rounds: Count = option(10_000, "The number of rounds after which the episode terminates.")
    feedback: Literal["full", "bandit"] = option(
        "full",
        "`full`: seats play mixed strategies and see payoff vectors. `bandit`: they pick actions and see payoffs.",
    )


class MatrixGame(TeamTask[GameOptions], TaskWithAnswers[GameOptions]):
    """N seats repeat a finite game, in which each has its own payoffs.

    Observation:
        The seat's last strategy, and then what each of its actions would have earned against the others'. Under
        `bandit` feedback, its last action as a one-hot vector, and then its payoff. Both are zeros at first. The form
        `state` appends the other seats' last strategies.

    Actions:
        `Box(−1, 1, (A,))`. Adding 1 and normalising gives the mixed strategy, and all −1 is uniform. Under `bandit`
        feedback, `Discrete(A)`.

    Reward:
        The seat's own payoff, in expectation over the mixed strategies. Seats do not share a reward.

    Ending:
        The episode terminates after `rounds` rounds. It is one whole run of a learning algorithm.

    Verified:
        Steps are tested against sums over all profiles, and Nash gaps against OpenSpiel's NashConv. Every preset and
        random game is tested against the definition of a harmonic game.

    Departures:
        The authors' games are divided by their largest payoff. Bandit feedback and the generator are ours.
    """

    setting = "games"
    shares_reward = False
    frames_per_second = 8

    def prepare(self) -> None:
        self._payoffs, self._weights = self._build_game()
        self._payoffs.flags.writeable = False
        self.seats = len(self._payoffs)
        self.action_count: int = self._payoffs.shape[1]
        """A, the number of each seat's actions."""
        self.largest_payoff = float(np.abs(self._payoffs).max()) or 1.0
        """The size of the largest payoff, which bounds the observations."""
        self.horizon = self.options.rounds
        self.is_bandit = self.options.feedback == "bandit"
        if self.is_bandit:
            self.action_space = spaces.Discrete(self.action_count)
        else:
            self.action_space = spaces.Box(-1, 1, (self.action_count,))

    def _build_game(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The payoffs, and weights under which they are harmonic, if such are known."""
        options = self.options
        if not isinstance(options.game, str):
            self._refuse_unused(*_RANDOM_OPTIONS, "scale")
            payoffs = self.loaded["game"] = _checked_payoffs(options.game)
            return payoffs, None

        name = options.game.lower()
        if name == _RANDOM:
            _check_size(options.players, options.actions)
            payoffs, weights = harmonic.random_game(
                options.players, options.actions, options.game_seed, options.conflict
            )
        elif name in PRESETS:
            self._refuse_unused(*_RANDOM_OPTIONS)
            payoffs, weights = (np.array(table, np.float64) for table in PRESETS[name])
        else:
            raise InputError(f"{unknown_name('game', options.game, [*PRESETS, _RANDOM])}; or an array of payoffs")
        return payoffs / np.abs(payoffs).max() * options.scale, weights if options.conflict == 1 else None

    def _refuse_unused(self, *names: str) -> None:
        for field in dataclasses.fields(self.options):
            if field.name in names and getattr(self.options, field.name) != field.default:
                games = "the presets" if field.name == "scale" else "game='random'"
                raise InputError(f"{field.name} is an option of {games} only")

    @property
    def payoffs(self) -> np.ndarray:
        """Seat i's payoff at the profile a is ``payoffs[i][a]``."""
        self.check_revealed("payoffs")
        return self._payoffs

    @property
    def centre(self) -> np.ndarray | None:
        """A harmonic game's normalised weights, as (N, A). They are an equilibrium. None for any other game."""
        self.check_revealed("centre")
        return self._centre

    @functools.cached_property
    def _centre(self) -> np.ndarray | None:
        weights = self._weights if isinstance(self.options.game, str) else harmonic.harmonic_weights(self._payoffs)
        return None if weights is None else weights / weights.sum(axis=1, keepdims=True)

    def nash_gap(self, strategies: ArrayLike) -> float:
        """Compute Σᵢ (max vᵢ − xᵢ·vᵢ), what the seats could gain by deviating alone. OpenSpiel calls it NashConv.

        Args:
            strategies: Each seat's mixed strategy xᵢ, as (N, A).

        Raises:
            InputError: They have another shape, or a row is no distribution.
        """
        self.check_revealed("nash_gap")
        rows = finite_array(strategies, "strategies")
        if rows.shape != (self.seats, self.action_count) or rows.min() < 0:
            raise InputError(f"strategies are probabilities of shape ({self.seats}, {self.action_count})")
        rows /= row_scales(rows.sum(axis=1), lambda seat: f"the strategy of seat {seat}")[:, None]
        gap = 0.0
        for seat, table in enumerate(self._payoffs):
            payoff_vector = np.moveaxis(table, seat, 0)
            for other in np.delete(rows, seat, axis=0)[::-1]:
                payoff_vector = payoff_vector @ other
            gap += float(rows[seat] @ (payoff_vector.max() - payoff_vector))
        return gap

    @functools.cached_property
    def rules(self) -> Rules:
        return rules.rules_of(self._payoffs, self.horizon, self.is_bandit)

    @functools.cached_property
    def forms(self) -> Mapping[str, Form]:
        probability = (0.0, 1.0)
        payoff = (-self.largest_payoff, self.largest_payoff)
        own = [probability] * self.action_count + [payoff] * (1 if self.is_bandit else self.action_count)
        others = [probability] * (self.seats - 1) * self.action_count
        observe_own = rules.observe_payoff if self.is_bandit else rules.observe_payoff_vector
        observe_state = rules.observe_bandit_state if self.is_bandit else rules.observe_full_state
        return {"own": Form(_box(own), observe_own), "state": Form(_box(own + others), observe_state, privileged=True)}

    @property
    def controlled_counts(self) -> tuple[int, ...]:
        """Seats do not cooperate, so beside partners the user has one of them by default."""
        return (1,) if self.options.num_controlled is None else super().controlled_counts

    def default_partners(self) -> Pools:
        return dict.fromkeys(SPLITS, ("random" if self.is_bandit else "ftrl-plus",))

    def is_filmed(self, step: int) -> bool:
        """A rollout draws eight rounds for each doubling of their number."""
        spacing = 2 ** max(step.bit_length() - 1 - _FRAMES_PER_DOUBLING_BITS, 0)
        return step % spacing == 0

    def view(self) -> View:
        from decisiongym.envs.games.view import GameView

        return GameView(self.revealed())


def _box(bounds: list[tuple[float, float]]) -> spaces.Box:
    low, high = np.array(bounds, np.float32).T
    return spaces.Box(low, high)


def _check_size(players: int, actions: int) -> None:
    if players > rules.MOST_SEATS or actions**players > MOST_PROFILES:
        raise InputError(
            f"too large: {players:,} seats with {actions:,} actions have {actions:,}^{players:,} profiles, "
            f"and the limit is {MOST_PROFILES:,}"
        )


def _checked_payoffs(given: ArrayLike) -> np.ndarray:
    payoffs = finite_array(given, "game: the payoffs")
    if payoffs.ndim < 3 or payoffs.ndim != len(payoffs) + 1:
        raise InputError(
            f"game: the payoffs have the shape {payoffs.shape}, not (N, A, …, A) with an axis for each of N ≥ 2 seats"
        )
    counts = payoffs.shape[1:]
    if len(set(counts)) > 1 or counts[0] < 2:
        raise InputError(f"game: the seats have {counts} actions, but all need the same number, from 2 up")
    _check_size(len(payoffs), counts[0])
    if np.abs(payoffs).max() > MOST_PAYOFF:
        raise InputError(f"game: a payoff has the size {np.abs(payoffs).max():g}, and the limit is {MOST_PAYOFF:g}")
    return payoffs
