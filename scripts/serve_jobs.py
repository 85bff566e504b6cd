"""Fork the jobs of a run on this machine. `JobServer` starts this, with the number of a socket."""

import sys

from featscape.execution.job_server import serve

# They are in the order in which a run needs them. A job waits only for the import in progress.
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
