from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# Snakemake would merge the paper's studies into those of any other config.
if "studies" not in config and "datasets" not in config:

    configfile: Path(workflow.basedir, "config", "config.yaml")


include: "workflow/rules/common.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/analyse.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/queue.smk"


rule all:
    default_target: True
    input:
        final_outputs(),
