"""What a worker is asked, what it answers, and how it gets from one to the other."""

import dataclasses
import functools
import json
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from decisiongym.core.io.text import reading_from
from decisiongym.core.records import to_json
from decisiongym.core.version import __version__
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.execution.inputs.watch import Footprint, footprint_so_far, watching
from decisiongym.experiments.execution.records import ATTACHMENT, failure_from

_PACKAGES = ("gymnasium", "numpy", "numba", "scipy", "highspy", "torch", "stable-baselines3", "sb3-contrib")

# A job seeds the global generators, so a process with several threads must not overlap two.
_one_at_a_time = threading.Lock()


class Request(NamedTuple):
    """A job, or one part of it, on its way to a worker."""

    pickled_job: bytes
    """It is opened only in the worker, because it may need ``modules``."""
    folder: str
    """The experiment file's folder, where relative paths start and a user's module may lie."""
    modules: FileBundle | None
    """The user's modules, for a worker that shares no disk with the user."""
    is_foreign: bool
    """Whether the job is known to run code other than ours and our libraries'."""
    part: Mapping[str, Any] | None = None
    """For a job that has a plan: the fields that make it one of its parts."""


class Reply(NamedTuple):
    """What became of a request."""

    result: Mapping[str, Any]
    """The job's result with the packages' versions, or a ``Failure``."""
    footprint: Footprint


def failed(error: BaseException, trace: str = "") -> Reply:
    """The reply for a job that this error has ended."""
    return Reply(failure_from(error, trace), Footprint())


def perform(request: Request) -> Reply:
    """Run the job in this process. If it raises, the reply holds a ``Failure``, so that the others go on."""
    with _one_at_a_time, reading_from(Path(request.folder)):
        versions = _package_versions()
        if request.modules is not None:
            request.modules.make_importable()
        with watching():
            result: Mapping[str, Any]
            try:
                job = cloudpickle.loads(request.pickled_job)
                if request.part is not None:
                    job = dataclasses.replace(job, **request.part)
                result = {**_plain(job.run()), "versions": versions}
            except (Exception, SystemExit) as error:
                result = failure_from(error, traceback.format_exc())
            return Reply(result, footprint_so_far(request.is_foreign))


def _plain(result: Mapping[str, object]) -> dict[str, Any]:
    """The result in JSON's types. One that cannot be stored thus fails here, and costs only its own job."""
    plain = json.loads(json.dumps(to_json({key: value for key, value in result.items() if key != ATTACHMENT})))
    if ATTACHMENT in result:
        plain[ATTACHMENT] = result[ATTACHMENT]
    return plain


@functools.cache
def _package_versions() -> dict[str, str]:
    """The versions of the installed packages that results may depend on. None of them is imported for this."""
    versions = {"decisiongym": __version__}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
