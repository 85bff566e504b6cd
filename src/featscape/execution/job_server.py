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

from featscape.execution.environment import ONE_THREAD

_FORK = multiprocessing.get_context("fork")


class JobServer:
    """A job server is a process that forks a job for each script that it is sent.

    It starts at once, as the `program` that calls `serve`, and ends with this process.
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
        """
        line, jobs_end = multiprocessing.Pipe()
        with line:
            try:
                with jobs_end:
                    socket.send_fds(self._requests, [b"."], [jobs_end.fileno()])
                line.send(script)
                status = line.recv()
            except (EOFError, ConnectionError):  # only a killed process gives no answer
                status = -signal.SIGKILL
        if status:
            raise subprocess.CalledProcessError(status, script)


def serve(descriptor: int, modules: Iterable[str]) -> None:
    """Fork a job for each request on a socket until it closes, and import `modules` meanwhile."""
    requests, to_import = socket.socket(fileno=descriptor), deque(modules)
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()

    def run_script(script: str) -> None:
        signal.signal(signal.SIGINT, on_interrupt)
        gc.enable()
        runpy.run_path(script, run_name="__main__")

    def watch_job(line: Connection) -> None:
        """Answer with the exit status of a job, which a killed job could not do itself."""
        requests.close()
        job = _FORK.Process(target=run_script, args=(line.recv(),))
        job.start()
        job.join()
        with suppress(ConnectionError):  # the run may have been killed
            line.send(job.exitcode)

    while True:
        while to_import:
            with suppress(Exception):  # a job that needs it fails alike, and logs why
                import_module(to_import.popleft())
            if select.select([requests], [], [], 0)[0]:
                break
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 1)
        gc.freeze()  # or each job, and the exit, would seek garbage among all that was imported
        if not descriptors:
            return
        with Connection(descriptors[0]) as line:
            _FORK.Process(target=watch_job, args=(line,)).start()
