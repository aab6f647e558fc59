"""What follows from a stored run: its agent's file under the user's names, and its own reference."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

from decisiongym.core.io.files import replacing
from decisiongym.core.records import digest
from decisiongym.experiments.execution.records import ATTACHMENT, Manifest
from decisiongym.experiments.execution.store import Store, checksum_of

_AGENT_FILE = re.compile(r"seed-\d+\.zip")


class RunFinisher:
    """Keeps ``agents/``, and the references in the runs' results, in step with the stored results.

    Neither is a job's own work: a run does not know its labels, and must not be trained again for a new reference.

    Args:
        manifest: The comparison.
        store: Its folder.
        save_agents: Whether to add files to ``agents/``. Those that are out of date are removed in any case.
    """

    def __init__(self, manifest: Manifest, store: Store, save_agents: bool) -> None:
        self._store = store
        self._save_agents = save_agents
        self._agent_files: dict[str, list[Path]] = defaultdict(list)
        self._reference_of: dict[str, str] = {}
        for env in manifest["envs"]:
            for agent in env["agents"]:
                if "references_by_seed" in env:
                    self._reference_of.update(zip(agent["runs"], env["references_by_seed"], strict=True))
                if "folder" in agent:
                    for seed, run in zip(manifest["seeds"], agent["runs"], strict=True):
                        self._agent_files[run].append(store.folder / agent["folder"] / f"seed-{seed}.zip")

    def update_all(self) -> None:
        """Catch up with what the store holds, and remove the agents' files of seeds that the comparison lacks."""
        wanted = {file for files in self._agent_files.values() for file in files}
        for folder in {file.parent for file in wanted}:
            for file in set(folder.glob("*.zip")) - wanted:
                if _AGENT_FILE.fullmatch(file.name):
                    file.unlink()
        for run in self._agent_files:
            self._place_agent(run)
        for run in self._reference_of:
            self._copy_reference(run)

    def update(self, name: str) -> None:
        """Catch up with the new result of this job."""
        if name in self._agent_files:
            self._place_agent(name)
        for run, reference in self._reference_of.items():
            if name in (run, reference):
                self._copy_reference(run)

    def _place_agent(self, run: str) -> None:
        result = self._store.read(run) or {}
        for file in self._agent_files[run]:
            if file.is_file() and checksum_of(file) != result.get(ATTACHMENT):
                file.unlink()
            if self._save_agents and not self._store.full and not file.exists():
                stored = self._store.attachment(run, result)
                if stored is not None:
                    with replacing(file) as partial:
                        shutil.copyfile(stored, partial)

    def _copy_reference(self, run: str) -> None:
        result = self._store.read(run)
        if result is None or "error" in result:
            return
        scale = self._store.read(self._reference_of[run]) or {}
        ends = ("reference", "random")
        updated = {key: value for key, value in result.items() if key not in ends}
        updated |= {key: scale[key] for key in ends if key in scale}
        if digest(updated) != digest(result):
            self._store.write(run, updated)
