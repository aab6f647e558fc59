"""The folder ``agents/``, which shows a comparison's trained agents under the user's own names."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import replacing
from decisiongym.experiments.execution.records import ATTACHMENT, Manifest
from decisiongym.experiments.execution.store import Store, checksum_of, is_full_disk

_AGENT_FILE = re.compile(r"seed-\d+\.zip")


class AgentFiles:
    """Keeps ``agents/`` in step with the stored runs, which do not know their labels.

    Args:
        manifest: The comparison.
        store: Its folder.
        save_agents: Whether to add files. Those that are out of date are removed in any case.
    """

    def __init__(self, manifest: Manifest, store: Store, save_agents: bool) -> None:
        self._store = store
        self._save_agents = save_agents
        self._files_by_run: dict[str, list[Path]] = defaultdict(list)
        for agent in (agent for env in manifest["envs"] for agent in env["agents"] if "folder" in agent):
            for seed, run in zip(manifest["seeds"], agent["runs"], strict=True):
                self._files_by_run[run].append(store.folder / agent["folder"] / f"seed-{seed}.zip")

    def update_all(self) -> None:
        """Catch up with what the store holds, and remove the files of seeds that the comparison lacks."""
        wanted = {file for files in self._files_by_run.values() for file in files}
        for folder in {file.parent for file in wanted}:
            for file in set(folder.glob("*.zip")) - wanted:
                if _AGENT_FILE.fullmatch(file.name):
                    file.unlink()
        for run in self._files_by_run:
            self.update(run)

    def update(self, name: str) -> None:
        """Catch up with the result of this job."""
        for file in self._files_by_run.get(name, ()):
            result = self._store.read(name) or {}
            if file.is_file() and checksum_of(file) != result.get(ATTACHMENT):
                file.unlink()
            if self._save_agents and not self._store.full and not file.exists():
                self._copy(self._store.attachment(name, result), file)

    def _copy(self, stored: Path | None, file: Path) -> None:
        """Trouble here must not cost the runs under way, so a full disk only keeps further ones from beginning."""
        if stored is None:
            return
        try:
            with replacing(file) as partial:
                shutil.copyfile(stored, partial)
        except InputError as error:
            if not is_full_disk(error):
                raise
            self._store.full = True
