#!/bin/bash
# The whole workflow inside one allocation. Options before the script's name override those
# below, and arguments after it go to `featscape run`:
#
#   sbatch --account A --partition P --ntasks 128 --mem-per-cpu 2G slurm/run.sbatch paper
#
# `featscape plan` prints such a line. No nodes, tasks or memory are set here, as they would clash
# with other ways to ask for them.
#
#SBATCH --job-name=featscape
#SBATCH --time=02:00:00

# No `set -u`: `module` and `activate` scripts break under it.
set -eo pipefail

# An active environment comes first, then the one that `make` builds in a checkout.
PATH="$PATH:$SLURM_SUBMIT_DIR/.venv/bin"
[ $# -gt 0 ] || set -- paper
exec "${FEATSCAPE:-featscape}" run --allocation "$@"
