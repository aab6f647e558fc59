"""The job that lets a comparison's trained agents partner one another."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.importing import is_bundled, path_of
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.evaluation.cross_play import cross_play
from decisiongym.evaluation.scoring import Evaluation
from decisiongym.experiments.config.agent_spec import AgentSpec
from decisiongym.experiments.execution.jobs import Job
from decisiongym.experiments.execution.records import ATTACHMENT, CrossPlayResult, Result
from decisiongym.loading.agents import agent_from_bytes

_MOST_EPISODES_PER_PAIR = 200


def has_cross_play(task: Task) -> bool:
    """Whether agents can partner one another in it, for a return that is a single number."""
    return isinstance(task, TeamTask) and min(task.controlled_counts) < task.team_size and task.reward_space is None


def run_role(label: str) -> str:
    """The role in which the job takes the result of this agent's run."""
    return f"run of {label}"


@dataclass(frozen=True)
class CrossPlayJob(Job):
    """Plays each agent of one seed beside each other, and beside itself. A row costs about as much as a score."""

    specs: list[AgentSpec]
    seed: int
    runs: dict[str, Result] = field(default_factory=dict)
    """The results of the runs that finished, by label."""

    def given(self) -> list[object]:
        return [self.task, self.evaluation_settings, [spec.given() for spec in self.specs]]

    def can_do_without(self, role: str) -> bool:
        return any(role == run_role(spec.label) for spec in self.specs)

    def with_results(self, results: Mapping[str, Result]) -> Self:
        runs = {spec.label: results[run_role(spec.label)] for spec in self.specs if run_role(spec.label) in results}
        return dataclasses.replace(super().with_results(results), runs=runs)

    def run(self) -> CrossPlayResult:
        evaluation = self.evaluation()
        agents = {spec.label: self._reopened(spec, evaluation) for spec in self.specs}
        entries = [{"name": agent, "label": label} for label, agent in agents.items() if agent is not None]
        episodes = min(math.ceil(evaluation.episodes / max(len(entries), 1)), _MOST_EPISODES_PER_PAIR)
        returns = cross_play(entries, evaluation.task, seed=self.seed, episodes=episodes).tolist() if entries else []
        return {
            "labels": [label for label, agent in agents.items() if agent is not None],
            "returns": returns,
            "seed": self.seed,
            "episodes": episodes,
            "left_out": [label for label, agent in agents.items() if agent is None],
        }

    def _reopened(self, spec: AgentSpec, evaluation: Evaluation) -> Predictor | None:
        """The agent that the run scored. None if the run failed, or left no file that gives that agent back."""
        run = self.runs.get(spec.label)
        if run is None:
            return None
        if isinstance(spec.source, bytes):
            return agent_from_bytes(spec.source, spec.label)
        if not run.get(ATTACHMENT):
            return None
        try:
            agent = agent_from_bytes(run[ATTACHMENT], spec.label)
        except InputError:  # It was saved in a format of its own.
            return None
        if is_bundled(path_of(type(agent))):
            return agent
        # A user's class may save less than it has learned.
        score = evaluation.score(evaluation.runner(agent), self.seed, evaluation.episodes)["score"]
        return agent if math.isclose(score, run["metrics"]["score"]) else None
