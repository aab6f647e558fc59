"""The contents of a comparison's stored files. Their keys are a stored format, which docs/formats.md describes."""

from typing import Any, NotRequired, TypedDict

Result = dict[str, Any]
"""The stored outcome of any job: one of the results below with its provenance added, or a ``Failure``.

That is ``job``, ``versions``, ``depends_on``, and ``outcome``, a digest by which later jobs know it.
"""

ATTACHMENT = "attachment"
"""The key under which a job returns the bytes of a file, and under which the jobs that wait for it get them.

The file is stored apart, and the stored result has its SHA-256 there. None means that the job has no file to give.
"""


class Failure(TypedDict):
    """What a job that raised leaves in place of its result."""

    error: str
    traceback: str


class ModuleRecord(TypedDict):
    """A module of the user's that a job depended on."""

    imported: bool
    """Whether its key is a module's name, and not the path of a file that was run in some other way."""
    file: str
    digest: str | None


class InputsRecord(TypedDict):
    """The modules and files that a job depended on."""

    modules: dict[str, ModuleRecord]
    files: dict[str, str | None]
    """The digest of each file or folder, by the text that names it."""
    outputs: list[str]
    """The named files and folders that were written to, which count only as far as ``files`` says."""


class RunResult(TypedDict):
    """One agent's learning and score with one seed."""

    metrics: dict[str, float]
    curve: list[tuple[int, float]]
    """The learning curve, as pairs of steps and a score on the validation split."""
    steps: int
    learning_seconds: float
    resumed_from: NotRequired[int]
    """The steps of the checkpoint that it went on from, or 0."""
    privileged: bool
    uses_model: bool
    note: str
    exact: bool
    """Whether the score was computed rather than sampled."""
    animation: NotRequired[str]
    """A GIF of one episode, in base64. Only the first seed has one."""
    shown: NotRequired[str]
    """The animation's caption."""
    warnings: NotRequired[list[str]]
    """Whole sentences on what the score does not show, such as that the agent learned on the test split."""
    attachment: NotRequired[bytes | str | None]
    """The trained agent's file, if it was asked for. See ``ATTACHMENT``."""


class ReferenceResult(TypedDict):
    """Both ends of the scale of normalised scores."""

    reference: dict[str, Any] | None
    """The fields of the task's ``Reference``, if it has one."""
    random: float
    """The score of random play."""


class Trial(TypedDict):
    """One combination of settings that a search tried."""

    settings: dict[str, Any]
    score: float
    error: NotRequired[str]
    """Why it failed, if it did. Its score is then -inf."""


class TuningResult(TypedDict):
    """A search of an agent's settings."""

    trials: list[Trial]
    """The best comes first."""
    steps: int
    seconds: float


class LearnedResult(TypedDict):
    """A trained agent that other jobs use."""

    learning_seconds: float
    agent: str
    """The agent's file, in base64."""


class CrossPlayResult(TypedDict):
    """The trained agents of one seed, each beside each other."""

    labels: list[str]
    returns: list[list[float]]
    """The mean return with the row's agent in the controlled seats, and the column's as its partner."""
    seed: int
    """The seed of the runs whose agents played, which is the comparison's first."""
    episodes: int
    """The number of episodes for each pair."""
    left_out: list[str]
    """The labels whose run failed, or whose file does not give back the agent that was scored."""


class AgentManifest(TypedDict):
    """One agent in one environment."""

    label: str
    name: str
    settings: dict[str, Any]
    runs: list[str]
    """The name of each seed's result."""
    tuned: NotRequired[str]
    """The name of its search's result."""
    folder: NotRequired[str]
    """If it learns, the folder for its saved agents, from the comparison's."""


class EnvManifest(TypedDict):
    """One environment. ``EnvConfig`` and ``Evaluation`` explain the fields that come from them."""

    name: str
    id: str
    setting: str | None
    options: dict[str, Any]
    inputs: dict[str, str]
    score_name: str
    method: str
    """How the score is measured, in words."""
    columns: dict[str, str]
    reference: str
    """The name of the reference's result."""
    other_references: NotRequired[list[str]]
    """Where each seed has a task of its own, the names of the other tasks' references."""
    references_by_seed: NotRequired[list[str]]
    """Where each seed has a task of its own, the name of each seed's reference."""
    cross_play: NotRequired[str]
    """In a team's task with several trained agents, the name of a ``CrossPlayResult``."""
    agents: list[AgentManifest]
    roles: NotRequired[dict[str, str]]
    left_out: NotRequired[dict[str, str]]


class Manifest(TypedDict):
    """Which results make up a comparison."""

    title: str
    seeds: list[int]
    envs: list[EnvManifest]


def failure_from(error: BaseException, traceback: str = "") -> Failure:
    """The record of an exception."""
    return {"error": f"{type(error).__name__}: {error}", "traceback": traceback}
