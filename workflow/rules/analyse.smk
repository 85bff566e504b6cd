# Store -> optima, networks and tables. Nothing here scores the landscape again.

for case, batch in BATCHES:
    name, folder = f"analyse{batch.suffix}/{case.name}", case.folder
    task = tasks.analysis_task(case, batch)
    if batch.across_epsilons:
        megabytes = needs.analysis_across_epsilons_mb(case)
    else:
        megabytes = needs.analysis_mb(case)
    seconds = (
        needs.analysis_seconds(case) * len(task.epsilons) if case.has_difficulty else 0
    )

    rule:
        name:
            name
        input:
            if_outdated(name),
            store=folder.store,
        output:
            [case.products.epsilon_files(folder, e) for e in task.epsilons],
            about=folder.about if task.about else [],
            held_out=folder.held_out if task.held_out else [],
            estimates=folder.estimates if task.estimates else [],
            noise=folder.noise if task.noise else [],
            insights=[folder.insight(table) for table in task.insights],
        log:
            OUT.logs / case.name / f"analyse{batch.suffix}.log",
        localrule: not MACHINE.queues(megabytes)
        threads: MACHINE.analysis_threads(megabytes, seconds)
        resources:
            **MACHINE.job_resources(case, megabytes),
        params:
            case=case,
            task=task,
            epsilons=RUN.epsilons,
            bounds=RUN.config["analysis"],
            # It is no part of the case's key, so the ledger must be told of it.
            neighbourhood=case.neighbourhood,
        script:
            SCRIPTS / "analyse.py"


for case in RUN.cases:
    if not case.recommends or recommends_at_once(case):
        continue
    megabytes = needs.recommending_mb(case, MACHINE.recommending_threads(case))

    rule:
        name:
            f"recommend/{case.name}"
        input:
            if_outdated(f"recommend/{case.name}"),
            stores=[each.folder.store for each in (case, *case.folds)],
        output:
            recommendation=case.folder.recommendation,
        log:
            OUT.logs / case.name / "recommend.log",
        priority: 1
        localrule: not MACHINE.queues_recommending(case)
        threads: MACHINE.recommending_threads(case)
        resources:
            **MACHINE.job_resources(case, megabytes),
        params:
            case=case,
            choosing=case.choosing,
        script:
            SCRIPTS / "recommend.py"


for case in RUN.cases:
    if not case.test:
        continue
    name, megabytes = f"recommend-test/{case.name}", needs.recommending_mb(case)

    rule:
        name:
            name
        input:
            if_outdated(name),
            recommendation=case.folder.recommendation,
        output:
            test=case.folder.test,
        log:
            OUT.logs / case.name / "recommend-test.log",
        priority: 1
        localrule: not MACHINE.queues(megabytes)
        threads: MACHINE.analysis_threads(megabytes)
        resources:
            **MACHINE.job_resources(case, megabytes),
        params:
            case=case,
            choosing=case.choosing,
            file=[Path(case.test["path"]).name, case.test["digest"]],
        script:
            SCRIPTS / "outside_test.py"


if RUN.comparisons:
    COMPARED = [case for cases in RUN.comparisons.values() for case in cases]
    megabytes = max(map(needs.comparing_mb, RUN.comparisons.values()))

    rule compare:
        input:
            if_outdated("compare"),
            stores=[case.folder.store for case in COMPARED],
        output:
            table=OUT.comparisons,
        log:
            OUT.logs / "compare.log",
        localrule: not MACHINE.queues(megabytes)
        threads: MACHINE.analysis_threads(megabytes)
        resources:
            **MACHINE.job_resources(max(COMPARED, key=lambda case: case.n), megabytes),
        params:
            cases=RUN.comparisons,
            neighbourhoods=[case.neighbourhood for case in COMPARED],
            epsilons=RUN.epsilons,
        script:
            SCRIPTS / "compare.py"
