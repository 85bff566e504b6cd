# Analysis -> figures -> report. All are small, whatever the size of the space.

for case, batch in BATCHES:
    name, folder = f"figures{batch.suffix}/{case.name}", case.folder
    task = tasks.drawing_task(case, batch)
    if not task.count:
        continue

    rule:
        name:
            name
        input:
            if_outdated(name),
            landscape=case.products.drawn_from(folder, task.surveyed(RUN.epsilons)),
            insights=[folder.insight(t) for t in case.insight_tables if task.insights],
            recommendation=folder.recommendation if task.recommendation else [],
        output:
            [figure_files(folder.at(e), task.at_each_epsilon) for e in task.epsilons],
            comparisons=figure_files(folder.path, task.comparisons),
            insights=figure_files(folder.insights, task.insights),
            recommendation=figure_files(folder.path, task.recommendation),
        log:
            OUT.logs / case.name / f"figures{batch.suffix}.log",
        localrule: True
        threads: MACHINE.drawing_threads(len(BATCHES))
        params:
            case=case,
            task=task,
            epsilons=RUN.epsilons,
            title=RUN.title(case),
            max_nodes=RUN.config["analysis"]["max_nodes"],
        script:
            SCRIPTS / "figures.py"


SURVEYED = [case for case in RUN.cases if not case.products.has_estimates]
NOISY = [case for case in SURVEYED if case.noise]

if SURVEYED:
    task = tasks.overview_task(RUN)

    rule overview:
        input:
            if_outdated("overview"),
            surveys=[c.folder.survey(e) for c in SURVEYED for e in RUN.epsilons],
            about=[case.folder.about for case in SURVEYED],
            noise=[case.folder.noise for case in NOISY],
        output:
            trends=figure_files(OUT.figures, task.trends),
            posters=figure_files(OUT.posters, task.posters),
            agreement=figure_files(OUT.figures, task.agreement),
            comparisons=figure_files(OUT.figures, task.comparisons),
            noise=figure_files(OUT.figures, task.noise),
            noise_table=OUT.noise if task.noise else [],
        log:
            OUT.logs / "overview.log",
        # It is the longest of the jobs that draw, and would otherwise run alone at the end.
        priority: 1
        localrule: True
        params:
            run=RUN,
            task=task,
        script:
            SCRIPTS / "overview.py"


PAGES = [case for case in RUN.cases if case.page]
MAPPED = [case for case in PAGES if case.products.is_whole]


# The report only links to the figures, so it need not wait for them.
rule report:
    input:
        if_outdated("report"),
        analysis=outputs_of("analyse"),
        choices=[case.folder.recommendation for case in RUN.cases if case.recommends],
        tests=[case.folder.test for case in RUN.cases if case.test],
        noise=OUT.noise if NOISY else [],
        comparisons=OUT.comparisons if RUN.comparisons else [],
    output:
        front_page=OUT.report,
        manifest=OUT.manifest,
        summary=OUT.summary,
        tables=[OUT.tables / name for name in paths.SUMMARY_TABLES],
        pages=[case.folder.page for case in PAGES],
        maps=[OUT.map(case.name, e) for case in MAPPED for e in RUN.epsilons],
        assets=[OUT.assets / name for name in paths.ASSETS],
    log:
        OUT.logs / "report.log",
    localrule: True
    params:
        run=RUN,
    script:
        SCRIPTS / "report.py"
