"""Which stored results still count: those whose modules, files and earlier results are all as they were."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decisiongym.core.records import digest
from decisiongym.experiments.execution.inputs.files import InputFiles
from decisiongym.experiments.execution.inputs.survey import Survey, Surveyor
from decisiongym.experiments.execution.inputs.watch import Footprint
from decisiongym.experiments.execution.records import ATTACHMENT, Result
from decisiongym.experiments.execution.schedule import ScheduledJob
from decisiongym.experiments.execution.store import Store

_INCIDENTAL = ("learning_seconds", "seconds", "versions")
"""The fields in which two equal results may differ."""
_NO_DEPENDENCIES: dict[str, Any] = {"modules": {}, "files": {}, "outputs": [], "code": None, "results": {}}
"""What a result from an earlier release is taken to depend on, so that it counts for a job that has nothing more."""


class Freshness:
    """Notes in each result what it depended on, and checks stored results against that.

    A job's name cannot hold all of it, since only running the job shows what it imports and which files it writes.

    Args:
        store: The results.
        folder: Where the jobs' relative paths start.
    """

    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._files = InputFiles(folder, store.folder)
        self._surveyor = Surveyor()
        self._surveys: dict[str, Survey] = {}

    def survey(self, scheduled: ScheduledJob) -> Survey:
        """The code and the files that a job names. The files are read at the first call."""
        if scheduled.name not in self._surveys:
            self._surveys[scheduled.name] = self._surveyor.survey(scheduled.job.given())
            self._files.snapshot(self._surveys[scheduled.name])
        return self._surveys[scheduled.name]

    def stamped(self, scheduled: ScheduledJob, result: Mapping[str, Any], footprint: Footprint) -> Result:
        """A job's result as it is stored, with what it depended on."""
        stamped = {"job": scheduled.description, **result}
        if "error" not in result:
            survey = self.survey(scheduled)
            inputs = self._files.record(survey, footprint)
            stamped["depends_on"] = {**inputs, "code": survey.code, "results": self._earlier_outcomes(scheduled)}
            stamped["outcome"] = digest({key: value for key, value in result.items() if key not in _INCIDENTAL})
        return stamped

    def is_done(self, scheduled: ScheduledJob) -> bool:
        """Whether the store has a result that spares running the job. Those before it must have finished.

        A result that no longer counts is set aside, and one that counts again is put back.
        """
        name = scheduled.name
        result = self._store.read(name)
        if result is None or not self._counts(scheduled, result):
            self._store.set_aside(name)
            result = self._store.put_back(name, lambda earlier: self._counts(scheduled, earlier))
        if result is None:
            return False
        has_no_file_to_give = ATTACHMENT in result and result[ATTACHMENT] is None
        if not scheduled.job.wants_attachment or has_no_file_to_give:
            return True
        return self._store.attachment(name, result) is not None

    def _counts(self, scheduled: ScheduledJob, result: Result) -> bool:
        if "error" in result:
            return False
        record: Any = result.get("depends_on", _NO_DEPENDENCIES)
        survey = self.survey(scheduled)
        if record["code"] != survey.code or record["results"] != self._earlier_outcomes(scheduled):
            return False
        return self._files.still_holds(record, survey)

    def _earlier_outcomes(self, scheduled: ScheduledJob) -> dict[str, str | None]:
        """The digest of each result that the job takes, by role. A failure has none."""
        return {role: (self._store.read(name) or {}).get("outcome") for role, name in scheduled.dependencies.items()}
