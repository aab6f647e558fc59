"""Files that go out with a job, for workers that share no disk with the user."""

import functools
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, locate
from decisiongym.core.records import digest

_MOST_BYTES = 2**30


class FileBundle(NamedTuple):
    """Files by their paths inside it."""

    files: dict[str, bytes]
    digest: str

    def unpacked(self) -> Path:
        """A folder that holds them, for as long as this process lives."""
        folder = Path(_scratch().name, self.digest[:16])
        if not folder.exists():
            for name, content in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        return folder

    def import_from(self) -> None:
        """Put its modules first on the path, and forget those of any earlier parcel, which may be out of date."""
        scratch, folder = _scratch().name, str(self.unpacked())
        if folder not in sys.path:
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__file__", "")).startswith(scratch):
                    del sys.modules[name]
            sys.path[:] = [folder, *(entry for entry in sys.path if not entry.startswith(scratch))]


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="decisiongym-", ignore_cleanup_errors=True)


def _parcel(files: Iterable[tuple[Path, Path]]) -> FileBundle:
    """Of files, each named relative to a root."""
    named = {file.relative_to(root).as_posix(): file for root, file in files if file.is_file()}
    if sum(file.stat().st_size for file in named.values()) > _MOST_BYTES:
        raise InputError(f"{next(iter(named.values())).parent}: over {_MOST_BYTES >> 30} GiB cannot be sent with a job")
    contents = {name: file.read_bytes() for name, file in sorted(named.items())}
    return FileBundle(contents, digest(contents))


def parcel_of(path: FilePath) -> FileBundle:
    """A file or a folder, under its own name."""
    found = locate(path).resolve()
    return _parcel((found.parent, file) for file in [found, *found.rglob("*")])


def users_modules() -> FileBundle:
    """The source of every module that is loaded but not installed. A package goes whole."""
    places = [*map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")), site.getusersitepackages()]
    installed = tuple(str(Path(place).resolve()) for place in places)
    files: list[tuple[Path, Path]] = []
    for name, module in list(sys.modules.items()):
        origin = getattr(module, "__dict__", {}).get("__file__")
        if name.partition(".")[0] == "decisiongym" or name.startswith("__") or not str(origin).endswith(".py"):
            continue
        file = Path(str(origin)).resolve()
        depth = name.count(".") + (file.name == "__init__.py")
        is_installed = str(file).startswith(installed) or {"site-packages", "dist-packages"} & {*file.parts}
        if not is_installed and depth < len(file.parents):
            whole = file.parent.rglob("*.py") if file.name == "__init__.py" else [file]
            files += [(file.parents[depth], one) for one in whole]
    return _parcel(files)
