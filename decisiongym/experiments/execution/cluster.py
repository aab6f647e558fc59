"""A Dask cluster as the runner's executor."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import NamedTuple

from decisiongym.core.errors import InputError, require_extra

_SECONDS_TO_CONNECT = 5


class Cluster(NamedTuple):
    """A connection to a Dask scheduler. If one of its workers dies, Dask runs that job again on another."""

    executor: Executor
    check_connection: Callable[[], None]
    """Raises an ``InputError`` if the scheduler has been lost."""


@contextmanager
def dask_cluster(address: str) -> Iterator[Cluster]:
    """Connect to a Dask scheduler.

    Raises:
        InputError: The scheduler cannot be reached, or Dask is not installed.
    """
    require_extra("cluster", "--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def check_connection() -> None:
        if client.status != "running":
            raise InputError(
                f"lost the connection to the Dask scheduler at {address}. Finished runs are kept: "
                "start the scheduler and its workers again, and run the same command"
            )

    with client:
        yield Cluster(client.get_executor(pure=False), check_connection)


def dask_task_is_cancelled() -> bool:
    """Whether this thread runs a Dask task that nobody waits for any more. Dask itself would let it run on."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return False
    try:
        worker = distributed.get_worker()
        return worker.state.tasks[worker.get_current_task()].state == "cancelled"
    except (ValueError, KeyError):  # This thread is not one of a Dask worker's.
        return False
