"""Test a recommendation on the rows of another file."""

from featscape.stages.job import running

with running(snakemake) as job:
    from featscape.stages.outside_test import save_test

    case = job.params.case
    save_test(case, job.threads, job.staged(case).test)
