# Table -> plan -> shards -> store.


rule prepare:
    output:
        plan=CASE.plan("{key}"),
    log:
        LOGS / "prepare-{key}.log",
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **resources(needs.reading_mb),
    params:
        job=command("prepare"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


rule score:
    input:
        plan=ancient(CASE.plan("{key}")),
    output:
        shard=CASE.shard("{key}", "{shard}", "{shards}"),
    log:
        LOGS / "score-{key}-{shard}-of-{shards}.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: lambda wildcards: MACHINE.shard_threads(RUN.cases[wildcards.case])
    resources:
        **MACHINE.slurm_resources(),
        mpi=lambda wildcards: MACHINE.mpi_resource(RUN.cases[wildcards.case]),
        tasks=lambda wildcards: MACHINE.ranks(RUN.cases[wildcards.case]),
        nodes=lambda wildcards: MACHINE.nodes(RUN.cases[wildcards.case]),
        mem_mb_per_cpu=for_case(needs.rank_mb),
        runtime=for_case(lambda case: needs.shard_minutes(case, MACHINE.ranks(case))),
    params:
        launch=lambda wildcards, resources: MACHINE.launch(resources.tasks),
        job=command("score"),
    shell:
        "{params.launch} {params.job} {wildcards.case} {wildcards.shard} {resources.tasks}"
        " > {log:q}"


rule merge:
    input:
        shards=shard_files,
        changes=changes,
        plan=lambda wildcards: ancient(RUN.plan_file(RUN.cases[wildcards.case])),
    output:
        store=CASE.store,
    log:
        LOGS / "merge.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **resources(needs.merging_mb),
    params:
        job=command("merge"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"
