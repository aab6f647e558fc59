"""The function that an executor calls in a worker."""

import functools
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import cloudpickle

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import reading_from
from decisiongym.core.version import __version__
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.execution.records import failure_from

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "highspy", "torch", "stable-baselines3", "sb3-contrib")

# A job seeds the global generators, so a worker with several threads must not overlap two.
_one_at_a_time = threading.Lock()


def run_job(folder: str, pickled_job: bytes, modules: FileBundle | None, release: str) -> Mapping[str, object]:
    """Run one job.

    Args:
        folder: The experiment file's folder, where relative paths start and a user's module may lie.
        pickled_job: The job. It is opened only here, because it may need ``modules``.
        modules: The user's modules, for a worker that shares no disk with the user.
        release: The version of decisiongym that the comparison runs.

    Returns:
        The job's result with the packages' versions. If the job raises, a ``Failure``, so that the others go on.
    """
    try:
        if release != __version__:
            raise InputError(f"the worker has decisiongym {__version__}, but the comparison runs {release}")
        with _one_at_a_time, reading_from(Path(folder)):
            if modules is not None:
                modules.make_importable()
            result = cloudpickle.loads(pickled_job).run()
            return {**result, "versions": _package_versions()}
    except (Exception, SystemExit) as error:
        return failure_from(error, traceback.format_exc())


@functools.cache
def _package_versions() -> dict[str, str]:
    """The versions of the installed packages that results may depend on. None of them is imported for this."""
    versions = {"decisiongym": __version__}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
