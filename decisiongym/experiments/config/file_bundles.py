"""Files that go out with a job, for workers that share no disk with the user."""

import functools
import os
import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, locate
from decisiongym.core.records import digest

_MOST_BYTES = 2**30
_LIBRARY_FOLDERS = tuple(
    os.path.realpath(folder) + os.sep
    for folder in (
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        site.getusersitepackages(),
        str(Path(__file__).parents[2]),
    )
)


class FileBundle(NamedTuple):
    """Some files with their contents."""

    files: dict[str, bytes]
    """Each file's content, by its relative path."""
    digest: str

    def unpacked(self) -> Path:
        """A folder that holds the files, for as long as this process lives."""
        folder = Path(_scratch().name, self.digest[:16])
        if not folder.exists():
            for name, content in self.files.items():
                path = folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        return folder

    def make_importable(self) -> None:
        """Put its modules first on the path, and forget those of any earlier bundle, which may be out of date."""
        folder = str(self.unpacked())
        if folder in sys.path:
            return
        scratch = _scratch().name
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__file__", "")).startswith(scratch):
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if not entry.startswith(scratch)]
        sys.path.insert(0, folder)


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=_scratch_prefix(os.getpid()), ignore_cleanup_errors=True)


def _scratch_prefix(process_id: int) -> str:
    return f"decisiongym-files-{process_id}-"


def remove_unpacked_files(process_id: int) -> None:
    """Delete the bundles that a process had unpacked before it was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_scratch_prefix(process_id)}*"):
        shutil.rmtree(folder, ignore_errors=True)


def bundle_path(path: FilePath) -> FileBundle:
    """Bundle a file or a whole folder, under its own name."""
    found = locate(path).resolve()
    return _bundle(_by_relative_path([found, *found.rglob("*")], found.parent))


def bundle_users_modules() -> FileBundle:
    """Bundle the source of every module that is loaded but not installed. A package goes whole."""
    files: dict[str, Path] = {}
    for name, module in list(sys.modules.items()):
        file = _users_source_file(name, module)
        if file is None:
            continue
        is_package = file.name == "__init__.py"
        depth = name.count(".") + 1 if is_package else name.count(".")
        if depth < len(file.parents):
            sources = list(file.parent.rglob("*.py")) if is_package else [file]
            files |= _by_relative_path(sources, root=file.parents[depth])
    return _bundle(files)


def _users_source_file(name: str, module: ModuleType) -> Path | None:
    """The file of a module, unless the module is ours, installed, ``__main__``, or not Python source."""
    # Asking a lazy module for an attribute could import more, so its dictionary is read.
    origin = str(getattr(module, "__dict__", {}).get("__file__"))
    if name.startswith("__") or not origin.endswith(".py") or is_installed(origin):
        return None
    return Path(origin).resolve()


@functools.lru_cache(maxsize=2**14)
def is_installed(path: str) -> bool:
    """Whether a file is part of decisiongym, of the standard library or of an installed package."""
    file = os.path.realpath(path)
    in_a_site = not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))
    return in_a_site or file.startswith(_LIBRARY_FOLDERS)


def _by_relative_path(paths: list[Path], root: Path) -> dict[str, Path]:
    return {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}


def _bundle(files: Mapping[str, Path]) -> FileBundle:
    if sum(file.stat().st_size for file in files.values()) > _MOST_BYTES:
        folder = next(iter(files.values())).parent
        raise InputError(f"{folder}: over {_MOST_BYTES >> 30} GiB cannot be sent with a job")
    contents = {name: file.read_bytes() for name, file in sorted(files.items())}
    return FileBundle(contents, digest(contents))
