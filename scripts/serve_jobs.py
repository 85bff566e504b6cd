"""Fork the jobs of a run on this machine. `JobServer` starts this, with the number of a socket."""

import sys

from featscape.execution.job_server import serve

# What a run needs first comes first, since a job waits for only one of these.
MODULES = (
    "featscape.stages.evaluate",
    "featscape.stages.job",
    "snakemake.iocontainers",
    "snakemake.logging",
    "featscape.scoring.models.tree.tree_scorer",
    "featscape.stages.analyse",
    "featscape.stages.draw",
    "featscape.report.insight_figures",
    "matplotlib.backends.backend_pdf",
    "featscape.stages.publish",
)

serve(int(sys.argv[1]), MODULES)
