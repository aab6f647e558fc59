"""``rmft``: regret-minimisation fine-tuning, after the abstract of Park et al. (2025)."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from decisiongym.agents.common.torch_learner import TorchLearner, TorchSettings
from decisiongym.core.agent import Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import is_within, require_within
from decisiongym.core.limits import Lanes, PositiveSteps, SmallCount, Width, check_memory
from decisiongym.core.options import Positive, option
from decisiongym.core.simulator import STEP
from decisiongym.core.streams import choose, derive_keys, derive_seed, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.causal.bayes import BayesBandit
from decisiongym.episodes.loop import begin_episodes
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from torch import Tensor, nn

_LEARNING_RATES = {"mlp": 3e-3, "transformer": 3e-4}
_BYTES_PER_FEATURE = 64  # Roughly what training keeps for each unit of width, arm and round.


@dataclass(frozen=True)
class RMFTSettings(TorchSettings):
    """The settings of ``rmft``."""

    iterations: SmallCount = option(300, "The default budget, in iterations.")
    scenarios: SmallCount = option(32, "M: how many sets of means an iteration draws.")
    runs: SmallCount = option(10, "L: how often it plays each scenario.")
    kept_runs: SmallCount = option(1, "k: how many runs of each scenario it imitates, those with the least regret.")
    selection: Literal["least-regret", "advantage"] = option(
        "least-regret",
        "`least-regret` is the paper's. `advantage` is the control: REINFORCE on all runs, against the mean regret of "
        "their scenario.",
    )
    network: Literal["mlp", "transformer"] = option(
        "mlp", "`mlp` scores every arm from its counts, and `transformer` reads the rounds one by one."
    )
    width: Width = option(32, "The width of the network's layers.")
    gradient_steps: SmallCount = option(2, "The steps of Adam in an iteration.")
    learning_rate: Positive | None = option(
        None, "Adam's step size. None: .003 for `mlp`, and .0003 for `transformer`."
    )
    validate_every: PositiveSteps = option(10, "The iterations between two measurements on validation scenarios.")
    validation_episodes: Lanes = option(2000, "The episodes in such a measurement.")
    keep_best: bool = option(True, "Whether it acts as the iteration that did best on validation, or as the last.")


class _Runs(NamedTuple):
    """Episodes that were played side by side."""

    tokens: np.ndarray
    """As (episodes, rounds), like ``arms``."""
    arms: np.ndarray
    regrets: np.ndarray


class RMFT(TorchLearner[RMFTSettings]):
    """Imitates its own runs of least regret, again and again. It reads the true regret while it trains."""

    observation = "sample"
    privileged = True
    task: BayesBandit

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, BayesBandit):
            raise InputError(f"rmft is for BayesBandit-v0, and not for {self.task.name}")
        if self.settings.kept_runs > self.settings.runs:
            raise InputError(f"rmft: it cannot keep {self.settings.kept_runs} of {self.settings.runs} runs")
        self._iteration_steps = self.settings.scenarios * self.settings.runs * self.task.horizon
        features = self._iteration_steps * len(self.task.arms) * self.settings.width
        check_memory(features * _BYTES_PER_FEATURE, "an iteration of rmft")
        self.default_steps = self.settings.iterations * self._iteration_steps
        self.validation_regrets: dict[int, float] = {}
        """The regret on the validation scenarios, by the number of iterations before."""

    def build_network(self) -> "nn.Module":
        from torch import nn

        from decisiongym.agents.causal.history_networks import CountsPerceptron, HistoryTransformer

        kind = CountsPerceptron if self.settings.network == "mlp" else HistoryTransformer
        latest = kind(len(self.task.arms), self.task.horizon, self.settings.width)
        return nn.ModuleDict({"latest": latest, "best": copy.deepcopy(latest).requires_grad_(False)})

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        self.set_rate(settings.learning_rate or _LEARNING_RATES[settings.network])
        while done < budget:
            iteration = self.steps // self._iteration_steps + 1
            generator = np.random.default_rng(derive_seed(self.seed, f"iteration {iteration}"))
            scenarios = generator.random((settings.scenarios, len(self.task.arms)))
            self._fit(self._play(scenarios.repeat(settings.runs, axis=0), generator))
            done += self._iteration_steps
            if iteration % settings.validate_every == 0 or done >= budget:
                self._validate(iteration)
            yield done

    def _play(self, means: np.ndarray, generator: np.random.Generator) -> _Runs:
        """One episode of the latest policy for each row of means."""
        import torch

        episodes = len(means)
        policy = self.network["latest"]
        simulator = make_simulator(self.task.replace(observation=self.observation), episodes)
        keys = derive_keys(int(generator.integers(2**31)), "episodes", episodes)
        buffers = begin_episodes(simulator, keys, {"means": means})
        tokens = np.zeros((episodes, self.task.horizon), np.int64)
        arms = np.zeros_like(tokens)
        cache = policy.new_cache(episodes)
        for played in range(self.task.horizon):
            tokens[:, played] = _token_of(buffers.observation[:, 0])
            with torch.no_grad():
                logits = policy(self._tensor(tokens[:, played, None]), cache, played)[:, 0]
            arms[:, played] = choose(logits.softmax(dim=-1).cpu().numpy(), generator.random(episodes))
            simulator.load_actions(arms[:, played, None])
            buffers = simulator.advance(np.full(episodes, STEP, np.uint8))
        return _Runs(tokens, arms, simulator.states["regret"].copy())

    def _fit(self, runs: _Runs) -> None:
        """Raise the likelihood of each run's arms, in proportion to the run's weight."""
        from torch.nn import functional

        weights = self._weights_of(runs.regrets.reshape(self.settings.scenarios, -1)).ravel()
        counted = weights != 0
        self.statistics = {"regret": float(runs.regrets.mean())}
        if not counted.any():
            return
        tokens = self._tensor(runs.tokens[counted])
        arms = self._tensor(runs.arms[counted])
        run_weights = self._tensor(weights[counted].astype(np.float32))
        for _ in range(self.settings.gradient_steps):
            logits = self.network["latest"](tokens)
            cross_entropy = functional.cross_entropy(logits.transpose(1, 2), arms, reduction="none").mean(dim=1)
            self.gradient_step((run_weights * cross_entropy).mean(), clip=None)

    def _weights_of(self, regrets: np.ndarray) -> np.ndarray:
        """The weight of each run. Both arrays are (scenarios, runs)."""
        if self.settings.selection == "advantage":
            return regrets.mean(axis=1, keepdims=True) - regrets
        ranks = regrets.argsort(axis=1, kind="stable").argsort(axis=1)
        return np.where(ranks < self.settings.kept_runs, 1.0, 0.0)

    def _validate(self, iteration: int) -> None:
        generator = np.random.default_rng(derive_seed(self.seed, "validation"))
        means = generator.random((self.settings.validation_episodes, len(self.task.arms)))
        regret = float(self._play(means, generator).regrets.mean())
        if regret < min(self.validation_regrets.values(), default=np.inf):
            self.network["best"].load_state_dict(self.network["latest"].state_dict())
        self.validation_regrets[iteration] = regret

    def _tensor(self, array: np.ndarray) -> "Tensor":
        import torch

        return torch.as_tensor(array, device=self.settings.device)

    def initial_state(self, keys: Any) -> Memory:
        """The streams, the number of tokens so far, and the tokens."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros(len(streams), np.int64), np.zeros((len(streams), self.task.horizon), np.int64)

    def guard_observation(self, observation: np.ndarray) -> None:
        if not is_within(observation["rewards"], 0, 1):
            raise InputError("the observation's rewards are not all from 0 to 1")

    def guard_memory(self, memory: Memory) -> None:
        _, lengths, tokens = memory
        require_within(lengths, 0, self.task.horizon, "rounds")
        require_within(tokens, 0, 2 * len(self.task.arms), "history")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        streams, lengths, tokens = memory
        lanes = np.arange(len(streams))
        lengths[episode_start] = 0
        places = np.minimum(lengths, self.task.horizon - 1)
        tokens[lanes, places] = np.minimum(_token_of(observation), 2 * len(self.task.arms))
        lengths[:] = places + 1
        policy = self.network["best" if self.settings.keep_best else "latest"]
        with torch.no_grad():
            logits = policy(self._tensor(tokens[:, : lengths.max()]))
        chances = logits[self._tensor(lanes), self._tensor(places)].softmax(dim=-1).cpu().numpy()
        return chances.argmax(axis=1) if deterministic else choose(chances, uniforms(streams))

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"validation_regrets": list(self.validation_regrets.items())}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        super().set_parameters(parameters)
        self.validation_regrets = dict(parameters["validation_regrets"])


def _token_of(observation: np.ndarray) -> np.ndarray:
    return 2 * observation["arm"] + observation["rewards"][:, 0].astype(np.int64)
