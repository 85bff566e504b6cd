# What the rules share. `{case}` is a study and a dataset, such as paper/glass.

import re
import shlex
import sys
from pathlib import Path

from featscape import layout
from featscape.epsilon import epsilon_slug
from featscape.errors import FeatscapeError, report_failure
from featscape.run import needs, upkeep
from featscape.run.wiring import wire

try:
    RUN, MACHINE = wire(config, workflow.overwrite_configfiles, workflow._cores)
    # Jobs that a cluster runs read this file again, and must leave the folder alone.
    UNSCORED, OUTDATED = upkeep.inspect(RUN) if workflow.is_main_process else ([], [])
except (FeatscapeError, OSError) as error:
    report_failure(error)
    sys.exit(2)

OUT = RUN.folder
CASE = layout.CaseFolder(OUT.path / "{case}")
LOGS = OUT.logs / "{case}"
EXHAUSTIVE = [case for case in RUN.cases.values() if not case.sampling]
SAMPLED = [case for case in RUN.cases.values() if case.sampling]
POSTER_CASES = [case for case in EXHAUSTIVE if case.name in layout.POSTER_CASES]
ENVIRONMENT = str(Path(workflow.basedir, "envs", "environment.yaml"))

shell.prefix(MACHINE.shell_prefix())


def command(script):
    """What starts a script on this run. A function, or Snakemake would seek wildcards in it."""
    path = Path(workflow.basedir, "scripts", f"{script}.py")
    in_conda = any(
        m.name == "CONDA" for m in workflow.deployment_settings.deployment_method
    )
    words = ["python" if in_conda else sys.executable, str(path), str(OUT.path)]
    return lambda wildcards: shlex.join(words)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def for_case(estimate):
    """A resource that grows with each retry."""
    return lambda wildcards, attempt: estimate(RUN.cases[wildcards.case]) * 2 ** (
        attempt - 1
    )


def resources(megabytes):
    """For any job of a case but a shard."""
    return {
        "mem_mb": for_case(megabytes),
        "runtime": for_case(needs.handling_minutes),
        **MACHINE.slurm_resources(),
    }


def threads_for(estimate):
    return lambda wildcards: MACHINE.threads_to_reserve(
        estimate(RUN.cases[wildcards.case])
    )


def shard_files(wildcards):
    return RUN.shard_files(RUN.cases[wildcards.case])


def changes(wildcards):
    return (
        [OUT.changed]
        if RUN.folder_of(RUN.cases[wildcards.case]).store in OUTDATED
        else []
    )


def figures(folder, names):
    return [
        folder / f"{name}.{kind}" for name in names for kind in layout.FIGURE_FORMATS
    ]


def surveys(cases):
    return [
        RUN.folder_of(case).survey(epsilon)
        for case in cases
        for epsilon in RUN.epsilons
    ]


def case_surveys(wildcards):
    return surveys(case for case in EXHAUSTIVE if case.name == wildcards.case)


def poster_surveys():
    return [
        RUN.folder_of(case).survey(e) for case in POSTER_CASES for e in ("0", "1/8")
    ]


def case_outputs(case):
    """All that is made from one case's store."""
    folder = RUN.folder_of(case)
    files = [folder.store, folder.about]
    if case.holdout:
        files.append(folder.honest)
    if case.sampling:
        return [*files, folder.estimates, *map(folder.best_found, RUN.epsilons)]
    for epsilon in RUN.epsilons:
        files += [
            folder.survey(epsilon),
            folder.optima(epsilon),
            *folder.networks(epsilon),
        ]
        if case.figures:
            files += figures(folder.at(epsilon), layout.EPSILON_FIGURES)
    if case.figures:
        files += figures(folder.path, layout.COMPARISON_FIGURES)
    if case.essentials:
        files += [folder.insights / name for name in layout.ESSENTIAL_TABLES]
    if case.insights:
        files += [folder.insights / name for name in layout.INSIGHT_TABLES]
        files += figures(folder.insights, layout.INSIGHT_FIGURES)
    if case.noise:
        files.append(folder.noise)
    return files


def report_inputs():
    files = [file for case in RUN.cases.values() for file in case_outputs(case)]
    files += rules.tables.output
    if EXHAUSTIVE:
        files += rules.overview.output
    if RUN.config["posters"]:
        files += rules.posters.output
    if any(case.noise for case in EXHAUSTIVE):
        files += rules.noise.output
    return files


def final_outputs():
    # Snakemake only remakes a missing file in the middle of the DAG if it is asked for.
    return [*UNSCORED, *report_inputs(), *rules.report.output]


wildcard_constraints:
    case=one_of(RUN.cases),
    epsilon=one_of(map(epsilon_slug, RUN.epsilons)),
    key="[0-9a-f]+",
    shard=r"\d+",
    shards=r"\d+",


onstart:
    try:
        upkeep.begin(RUN)
    except (FeatscapeError, OSError) as error:
        report_failure(error)
        sys.exit(2)
