"""What the workflow prints for `featscape run` to find among Snakemake's output."""

import sys

STARTED = "featscape: the run has started"
NOTE = "note: "


def note(text: str) -> None:
    print(f"{NOTE}{text}", file=sys.stderr, flush=True)
