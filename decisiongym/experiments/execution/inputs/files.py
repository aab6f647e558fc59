"""The digests of the modules and the named files that a result depends on."""

import os
from contextlib import suppress
from pathlib import Path

from decisiongym.core.records import digest
from decisiongym.experiments.config.file_bundles import is_installed
from decisiongym.experiments.execution.inputs.modules import file_of_module
from decisiongym.experiments.execution.inputs.survey import Survey
from decisiongym.experiments.execution.inputs.watch import Footprint, footprint_so_far, watching
from decisiongym.experiments.execution.records import InputsRecord, ModuleRecord
from decisiongym.experiments.execution.store import checksum_of

_MOST_BYTES_READ = 2**30
_EDITED_MEANWHILE = "edited while the job ran"


class InputFiles:
    """Records a job's modules and files, and tells whether a record still holds. Each file is read once.

    Args:
        folder: The experiment file's folder. A user's code may open a relative path there, or in the current folder.
        out: The folder for the results, which is no input.
    """

    def __init__(self, folder: Path, out: Path) -> None:
        self._folder = _real(folder)
        self._out = _real(out)
        self._starts = list(dict.fromkeys([self._folder, _real(Path.cwd())]))
        self._digests: dict[Path, str | None] = {}
        self._places: dict[str, list[Path]] = {}

    def snapshot(self, survey: Survey) -> None:
        """Read what the survey names before its job begins, so that an edit meanwhile counts as a change."""
        for name in survey.paths | survey.words:
            self._digest_of_name(name)
        self._surveyed_modules(survey)

    def record(self, survey: Survey, footprint: Footprint) -> InputsRecord:
        """What a job with this survey depends on, given what it has touched."""
        record: InputsRecord = {"modules": self._modules(survey, footprint), "files": {}, "outputs": []}
        read = {_real(path) for path in footprint.read}
        written = {_real(path) for path in footprint.written}
        touched = {place for path in read | written for place in (path, *path.parents)}
        for name in sorted(survey.paths | survey.words):
            places = self._places_of(name)
            if name not in survey.paths and touched.isdisjoint(places):
                continue
            if any(self._holds_results(place) or _within(written, place) for place in places):
                # A log or a scratch folder changes by itself, so only what the job found there and read counts.
                record["outputs"].append(name)
                for file in self._read_within(places, read):
                    record["files"][self._stored_path(file)] = self._digest_of_name(self._stored_path(file))
            elif self._digest_of_name(name) is not None:
                record["files"][name] = self._digest_of_name(name)
        return record

    def still_holds(self, record: InputsRecord, survey: Survey) -> bool:
        """Whether every module and file is as the record has it, and no named file has appeared."""
        for key, module in record["modules"].items():
            file = file_of_module(key) if module["imported"] else None
            if self._digest_of_module(key, file or self._folder / module["file"]) != module["digest"]:
                return False
        names = survey.paths.difference(record["outputs"]).union(record["files"])
        return all(self._digest_of_name(name) == record["files"].get(name) for name in names)

    def _modules(self, survey: Survey, footprint: Footprint) -> dict[str, ModuleRecord]:
        modules = self._surveyed_modules(survey)
        for file, (name, checksum) in footprint.modules.items():
            path = self._stored_path(file)
            loaded: ModuleRecord = {"imported": name is not None, "file": path, "digest": checksum}
            if modules.setdefault(name or path, loaded)["digest"] != checksum:
                modules[name or path]["digest"] = _EDITED_MEANWHILE
        return dict(sorted(modules.items()))

    def _surveyed_modules(self, survey: Survey) -> dict[str, ModuleRecord]:
        modules: dict[str, ModuleRecord] = {}
        for name in survey.modules:
            file = file_of_module(name)
            if file is not None:
                found = self._digest_of_module(name, file)
                modules[name] = {"imported": True, "file": self._stored_path(file), "digest": found}
        return modules

    def _digest_of_module(self, name: str, file: Path) -> str | None:
        """The imports of an installed module are not watched, so its whole package counts."""
        if is_installed(str(file)):
            depth = name.count(".") + (file.stem == "__init__")
            return self._digest([file, *file.parents][depth])
        return self._digest(file)

    def _places_of(self, name: str) -> list[Path]:
        """Where the file or folder of this name may be. An archive's ``.zip`` may be left off."""
        if name not in self._places:
            self._places[name] = []
            with suppress(ValueError):  # The text cannot be encoded as a path.
                path = os.path.expanduser(name)
                places = [_real(start / f"{path}{suffix}") for start in self._starts for suffix in ("", ".zip")]
                self._places[name] = [place for place in dict.fromkeys(places) if place != place.parent]
        return self._places[name]

    def _holds_results(self, place: Path) -> bool:
        return any(folder.is_relative_to(place) for folder in (self._out, *self._starts))

    def _read_within(self, places: list[Path], read: set[Path]) -> list[Path]:
        files = [file for place in places for file in _within(read, place) if not _is_hidden(file.relative_to(place))]
        own_files = self._out / "checkpoints"
        return sorted(file for file in files if os.path.isfile(file) and not file.is_relative_to(own_files))

    def _stored_path(self, file: Path) -> str:
        """A path in the experiment's folder is relative, so that the folder can be moved."""
        return (file.relative_to(self._folder) if file.is_relative_to(self._folder) else file).as_posix()

    def _digest_of_name(self, name: str) -> str | None:
        places = [place for place in self._places_of(name) if not self._holds_results(place)]
        digests = dict.fromkeys(self._digest(place) for place in places)
        return " ".join(found for found in digests if found is not None) or None

    def _digest(self, place: Path) -> str | None:
        if place not in self._digests:
            self._digests[place] = _digest_of_content(place)
        return self._digests[place]


class CheckpointInputs:
    """A running job's modules and files, for its checkpoint to store, and to be refused for.

    It reads them under a watch of its own, so that its reading is not taken for the job's.
    """

    def __init__(self, files: InputFiles, survey: Survey) -> None:
        self._files = files
        self._survey = survey
        with watching():
            files.snapshot(survey)

    def record(self) -> InputsRecord:
        """What the job has depended on so far."""
        footprint = footprint_so_far(self._survey.is_foreign)
        with watching():
            return self._files.record(self._survey, footprint)

    def still_holds(self, record: InputsRecord) -> bool:
        """Whether all is as it was when the record was made."""
        with watching():
            return self._files.still_holds(record, self._survey)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, it takes a loop of links.


def _within(paths: set[Path], place: Path) -> list[Path]:
    return [path for path in paths if path.is_relative_to(place)]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path.parts)


def _digest_of_content(place: Path) -> str | None:
    """The digest of a file or a folder, or None if it is neither. A very large one is known by sizes and dates."""
    if os.path.isfile(place):
        files = [place]
    elif os.path.isdir(place):
        files = _files_under(place)
    else:
        return None
    try:
        statuses = [file.stat() for file in files]
    except OSError:  # Something is deleting them.
        return None
    names = [file.relative_to(place).as_posix() for file in files]
    if sum(status.st_size for status in statuses) > _MOST_BYTES_READ:
        return digest([names, [(status.st_size, status.st_mtime_ns) for status in statuses]])
    checksums = [checksum_of(file) for file in files]
    return checksums[0] if files == [place] else digest([names, checksums])


def _files_under(folder: Path) -> list[Path]:
    """The files in a folder at any depth, but for hidden ones. A linked folder is entered once."""
    files = []
    entered = {folder}
    for parent, folders, names in os.walk(folder, followlinks=True):
        targets = {name: _real(Path(parent, name)) for name in sorted(folders) if not _is_hidden(Path(name))}
        folders[:] = [name for name, target in targets.items() if target not in entered]
        entered.update(targets.values())
        files += [Path(parent, name) for name in sorted(names) if not _is_hidden(Path(name))]
    return [file for file in files if os.path.isfile(file)]
