"""A Dask cluster as the runner's executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from decisiongym.core.errors import InputError, require_extra

_SECONDS_TO_CONNECT = 5


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler. If one of its workers dies, Dask runs that job again on another.

    Raises:
        InputError: The scheduler cannot be reached, or Dask is not installed.
    """
    require_extra("cluster", "--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
