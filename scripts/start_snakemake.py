"""Start Snakemake for `featscape run`, which sends the arguments later, on standard input.

It takes a second or two to import, and so does that while the command reads the user's table.
"""

import atexit
import gc
import sys
import threading

# Seeking garbage among so many imports is slow, and most of all on the way out.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
from snakemake.cli import get_argument_parser, main  # noqa: E402

get_argument_parser()  # which imports the plugins
if arguments := sys.stdin.read():
    try:
        main(arguments.split("\0"))
    finally:
        # The scheduler leaves timers behind, for which Python would wait a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
