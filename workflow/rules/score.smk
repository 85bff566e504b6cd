# Table -> plan -> shards -> store. A small case goes from table to store in one job.

for case in RUN.scored_cases:
    finished = SCORED[case.name].files
    missing = [i for i, path in enumerate(case.shard_files) if path not in finished]

    if finished:

        # It has no action, so Snakemake never deletes these files to make them again.
        rule:
            name:
                f"scored/{case.name}"
            input:
                if_unscored(case),
            output:
                finished,

    if case.folder.store in finished:
        continue
    if not case.shards:
        at_once = recommends_at_once(case)
        cores = MACHINE.scoring_threads(case)
        if at_once:
            cores = MACHINE.recommending_threads(case)

        rule:
            name:
                f"evaluate/{case.name}"
            input:
                if_unscored(case),
            output:
                store=case.folder.store,
                recommendation=case.folder.recommendation if at_once else [],
            log:
                OUT.logs / case.name / "evaluate.log",
            priority: 1
            localrule: not MACHINE.queues(needs.reading_mb(case))
            threads: cores
            resources:
                **MACHINE.job_resources(case, needs.reading_mb(case)),
            params:
                case=case,
                choosing=case.choosing,
                task=tasks.Evaluation(recommends=at_once),
            script:
                SCRIPTS / "evaluate.py"

        continue

    rule:
        name:
            f"prepare/{case.name}"
        input:
            if_unscored(case),
        output:
            plan=temp(OUT.plan(case.name)),
        log:
            OUT.logs / case.name / "prepare.log",
        priority: 2
        localrule: not MACHINE.queues(needs.reading_mb(case))
        resources:
            **MACHINE.job_resources(case, needs.reading_mb(case)),
        params:
            case=case,
        script:
            SCRIPTS / "prepare.py"

    # Snakemake cannot start a `script` under MPI.
    rule:
        name:
            f"score/{case.name}"
        input:
            plan=OUT.plan(case.name),
        output:
            shard=case.folder.shard(case.key, "{shard}", case.shards),
        log:
            OUT.logs / case.name / f"score-{{shard}}-of-{case.shards}.log",
        wildcard_constraints:
            shard="|".join(map(str, missing)) or "(?!)",
        priority: 1
        threads: MACHINE.shard_threads(case)
        resources:
            **MACHINE.shard_resources(case, IS_MAIN),
        params:
            mark=f"{LOG_MARK} score/{case.name}",
            launch=lambda wildcards, resources: MACHINE.launch(resources.tasks),
            python=sys.executable,
            program=SCRIPTS / "score.py",
            out=OUT.path,
            shards=case.shards,
        shell:
            "(echo {params.mark:q}; {params.launch} {params.python} {params.program:q}"
            " {params.out:q} {input.plan:q} {output.shard:q} {wildcards.shard}"
            " {params.shards} {resources.tasks}) 2>&1 | tee {log:q}"

    rule:
        name:
            f"merge/{case.name}"
        input:
            plan=OUT.plan(case.name),
            shards=case.shard_files,
        output:
            store=case.folder.store,
        log:
            OUT.logs / case.name / "merge.log",
        localrule: not MACHINE.queues(needs.merging_mb(case))
        resources:
            **MACHINE.job_resources(case, needs.merging_mb(case)),
        params:
            case=case,
        script:
            SCRIPTS / "merge.py"
