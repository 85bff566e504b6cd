"""Start the workflow's scripts as forks of one process, which has imported what they need.

A new interpreter takes most of a second to import its libraries, and most jobs work for less.
Each job is still a process of its own, which frees its memory and can fail alone.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from featscape.core.errors import FeatscapeError, report_failure
from featscape.execution.environment import ONE_THREAD


class JobServer:
    """A job server is a process that forks a job for each script that it is sent.

    It runs `program`, which must call `serve`. It starts at once and ends with this process.
    """

    def __init__(self, program: Path) -> None:
        self._requests, servers_end = socket.socketpair()
        with servers_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", program, str(servers_end.fileno())],
                pass_fds=[servers_end.fileno()],
                env=os.environ | ONE_THREAD,
            )
        atexit.register(self.close)

    def close(self) -> None:
        """Let the server end once its jobs have, and wait for that."""
        self._requests.close()
        self._process.wait()

    def run(self, script: str) -> None:
        """Run a script as a job, and wait for it. Several threads may do so at once.

        Raises:
            CalledProcessError: If the job fails or is killed.
            FeatscapeError: If the server has been killed, or cannot fork.
        """
        connection, jobs_end = multiprocessing.Pipe()
        with connection:
            try:
                with jobs_end:
                    socket.send_fds(self._requests, [b"."], [jobs_end.fileno()])
                connection.send(script)
                status = connection.recv()
            except (EOFError, ConnectionError):
                cause = FeatscapeError("a job could not be started, most often for want of memory")
                report_failure(cause)
                raise cause from None
        if status:
            raise subprocess.CalledProcessError(status, script)


def serve(descriptor: int, modules: Iterable[str]) -> None:
    """Fork a job for each request on a socket until it closes, and import `modules` meanwhile.

    This returns in each job too, once its script has run, so that it ends as any program does.
    """
    requests, to_import = socket.socket(fileno=descriptor), deque(modules)
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    while True:
        while to_import:
            with suppress(Exception):  # a job that needs it fails alike, and logs why
                import_module(to_import.popleft())
            if select.select([requests], [], [], 0)[0]:
                break
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 1)
        gc.freeze()  # or each job, and the exit, would seek garbage among all that was imported
        _reap_children(waits=not descriptors)
        if not descriptors:
            return
        with Connection(descriptors[0]) as connection:
            try:
                if os.fork():
                    continue
            except OSError:  # this job fails, and a later one may find memory again
                continue
            requests.close()
            script = connection.recv()
            _fork_and_report(connection)
        signal.signal(signal.SIGINT, on_interrupt)
        gc.enable()
        runpy.run_path(script, run_name="__main__")
        return


def _fork_and_report(connection: Connection) -> None:
    """Return only in a child. The parent sends its exit status, which a killed one could not."""
    if child := os.fork():
        _, status = os.waitpid(child, 0)
        with suppress(ConnectionError):  # the run may have been killed
            connection.send(os.waitstatus_to_exitcode(status))
        os._exit(0)


def _reap_children(waits: bool) -> None:
    """Collect the children that have ended, or else wait for all of them."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, 0 if waits else os.WNOHANG)[0]:
            pass
