"""An executor for tests."""

from concurrent.futures import Executor, Future


class InProcess(Executor):
    """Runs each job at once, so that a test can patch it and need start no worker."""

    jobs = 0
    """How many it has run."""

    def submit(self, function, /, *arguments):
        self.jobs += 1
        future = Future()
        future.set_result(function(*arguments))
        return future
