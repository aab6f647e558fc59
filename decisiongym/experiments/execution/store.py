"""A comparison's folder: one file for each finished job, and a manifest that says which belong together."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import PARTIAL_PREFIX, write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.records import check_format, digest, to_json
from decisiongym.experiments.execution.records import ATTACHMENT, Manifest, Result

RESULT_FORMAT = "decisiongym result"
RESULT_VERSION = 1
MANIFEST_FORMAT = "decisiongym comparison"
MANIFEST_VERSION = 1
_MANIFEST = "comparison.json"
_RESERVE_BYTES = 16 * 2**20


def checksum_of(path: Path) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def is_full_disk(error: InputError) -> bool:
    """Whether a file could not be written for lack of room."""
    return getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


class Store:
    """Reads and writes a comparison's folder.

    A changed job never overwrites an old result: either its name differs, or the old result is set aside.
    """

    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(os.path.expanduser(folder))
        self._results = self.folder / "results"
        self._reserve = self.folder / ".reserve"
        self._lock: FileLock | None = None
        self.full = False
        """Whether the disk has filled up since it was claimed."""

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only writer. The claim ends with the process, however that ends. Claims may overlap.

        Raises:
            InputError: Another comparison has claimed the folder, or it cannot be written.
        """
        lock = self._lock = self._lock or FileLock(self.folder / ".lock", timeout=0)  # It counts its holders.
        try:
            self._results.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"another comparison is running in {self.folder}. Wait for it, or choose another folder. "
                f"If none is, one was killed on a disk that has no locks: delete {lock.lock_file}"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write to {error.filename or self.folder}: {error.strerror}") from None
        try:
            self._remove_partial_files()
            yield
        finally:
            lock.release()

    def _remove_partial_files(self) -> None:
        """Delete the files that a killed comparison had only begun to write."""
        for folder in ("", "results/", "figures/", "checkpoints/", "attachments/*/", "agents/*/*/"):
            for leftover in self.folder.glob(f"{folder}{PARTIAL_PREFIX}*"):
                leftover.unlink()

    @contextmanager
    def room_reserved(self) -> Iterator[None]:
        """Hold some of the disk, so that the jobs under way when it fills can still be stored.

        Raises:
            InputError: The disk has less room than that.
        """
        try:
            try:
                self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # Zeros would take no room on some disks.
            except OSError as error:
                raise InputError(
                    f"the disk of {self.folder} has no room for the {_RESERVE_BYTES >> 20} MB that are held in reserve "
                    f"({error.strerror}). Finished runs are kept: make room, or choose another folder"
                ) from None
            yield
        finally:
            self._reserve.unlink(missing_ok=True)

    def checkpoint(self, name: str) -> Path:
        """Where a job keeps its progress until its result is stored."""
        return self.folder.absolute() / "checkpoints" / f"{name}.zip"

    def write(self, name: str, result: Mapping[str, object]) -> None:
        """Store a job's result, or its failure. On a full disk it gives up the reserve, and sets ``full``."""
        failed = "error" in result
        attachment = result.get(ATTACHMENT)
        if isinstance(attachment, bytes):
            checksum = hashlib.sha256(attachment).hexdigest()
            result = {**result, ATTACHMENT: checksum}
            try:
                self._write_file(self._attachments(name) / checksum, attachment)
            except InputError:  # The result may still fit. Without its file, the job stays due.
                if not self.full:
                    raise
        content = to_json(result)
        record = {"format": RESULT_FORMAT, "version": RESULT_VERSION, "checksum": digest(content), "result": content}
        self._write_file(self._path(name, failed), json.dumps(record, indent=1))
        if not failed:
            self.checkpoint(name).unlink(missing_ok=True)
            self._path(name, failed=True).unlink(missing_ok=True)

    def _write_file(self, path: Path, content: str | bytes) -> None:
        try:
            write_file(path, content)
        except InputError as error:
            if not is_full_disk(error):
                raise
            self.full = True
            self._reserve.unlink(missing_ok=True)
            try:
                write_file(path, content)
            except InputError:
                raise self.full_disk() from None

    def full_disk(self) -> InputError:
        """The error that says that the disk is full."""
        return InputError(f"the disk of {self.folder} is full. Finished runs are kept: make room, and run it again")

    def attachment(self, name: str, result: Result) -> Path | None:
        """The file that came with a job's result. None if none did, or it is missing or damaged."""
        if not result.get(ATTACHMENT):
            return None
        path = self._attachments(name) / result[ATTACHMENT]
        return path if checksum_of(path) == result[ATTACHMENT] else None

    def _attachments(self, name: str) -> Path:
        return self.folder / "attachments" / name

    def read(self, name: str) -> Result | None:
        """The job's result, or else its last failure. None if there is neither, or the file is damaged.

        Raises:
            InputError: A later release wrote the file.
        """
        return _read_result(self._path(name, failed=False)) or _read_result(self._path(name, failed=True))

    def set_aside(self, name: str) -> None:
        """Move a result that no longer counts out of the report's sight, in case it comes to count again."""
        path = self._path(name, failed=False)
        checksum = checksum_of(path)
        if checksum is not None:
            with self._moving():
                self._superseded(name).mkdir(parents=True, exist_ok=True)
                path.replace(self._superseded(name) / f"{checksum}.json")

    def put_back(self, name: str, counts: Callable[[Result], bool]) -> Result | None:
        """Make a result that was set aside the job's result again, if one ``counts``, and return it."""
        for path in sorted(self._superseded(name).glob("*.json")):
            result = _read_result(path)
            if result is not None and counts(result):
                with self._moving():
                    path.replace(self._path(name, failed=False))
                    self._path(name, failed=True).unlink(missing_ok=True)
                return result
        return None

    @contextmanager
    def _moving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write to {self.folder}: {error.strerror}") from None

    def _superseded(self, name: str) -> Path:
        return self.folder / "superseded" / name

    def discard(self, name: str) -> None:
        """Forget a result, so that the job is due again even if this process is killed."""
        self.checkpoint(name).unlink(missing_ok=True)
        shutil.rmtree(self._superseded(name), ignore_errors=True)
        shutil.rmtree(self._attachments(name), ignore_errors=True)
        for failed in (False, True):
            self._path(name, failed).unlink(missing_ok=True)

    def _path(self, name: str, failed: bool) -> Path:
        suffix = ".failed.json" if failed else ".json"
        return self._results / f"{name}{suffix}"

    def write_manifest(self, manifest: Manifest) -> None:
        """Say which results make up the report."""
        record = {"format": MANIFEST_FORMAT, "version": MANIFEST_VERSION, **manifest}
        write_file(self.folder / _MANIFEST, json.dumps(record, indent=1))

    def read_manifest(self) -> Manifest:
        """What the last comparison in this folder consisted of.

        Raises:
            InputError: The manifest is missing or damaged, or a later release wrote it.
        """
        path = self.folder / _MANIFEST
        try:
            record = json.loads(path.read_bytes())
        except OSError:
            raise InputError(f"{self.folder} holds no comparison: there is no {_MANIFEST} in it") from None
        except ValueError as error:
            raise InputError(f"{path}: damaged ({error}). Run compare again: finished runs are kept") from None
        check_format(record, MANIFEST_FORMAT, MANIFEST_VERSION, path)
        return record


def _read_result(path: Path) -> Result | None:
    """The content of a result's file, or None if it is missing or damaged."""
    try:
        record = json.loads(path.read_bytes())
        intact = record["checksum"] == digest(record["result"])
        newer = record["version"] > RESULT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if not intact and not newer:
        return None
    check_format(record, RESULT_FORMAT, RESULT_VERSION, path)
    return record["result"]
