"""The program of a worker process: it answers the requests on its standard input, one at a time."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
from typing import BinaryIO

from decisiongym.experiments.execution.requests import Request, perform

READY = b"decisiongym worker ready\n"
"""What a worker writes first. Anything before it is chatter from its start."""

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    """Answer requests until the parent ends this process, or is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    if sys.platform == "linux":  # The kernel then ends this process with its parent, even in compiled code.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.stdout.flush()
    with open(os.dup(0), "rb") as incoming, open(os.dup(1), "wb") as outgoing:
        # What an agent prints or reads must stay out of the pipes, and out of ``--json`` output.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        threading.Thread(target=_receive, args=(incoming, requests), daemon=True).start()
        try:
            outgoing.write(READY)
            while True:
                outgoing.flush()
                pickle.dump(perform(requests.get()), outgoing)
        finally:
            os._exit(1)  # An orderly exit would wait for the receiving thread's pipe, and for a job's threads.


def _receive(incoming: BinaryIO, requests: queue.SimpleQueue[Request]) -> None:
    """Pass on each request. The pipe closes when the parent dies, and that ends the process, also during a job."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(1)
