# Analysis -> figures -> report. All are small, whatever the size of the space.

for case, batch in BATCHES:
    name, folder = f"figures{batch.name}/{case.name}", case.folder
    each = (
        paths.SAMPLE_FIGURES if case.sampling else paths.EPSILON_FIGURES * case.figures
    )
    compares = batch.spanning and case.figures and not case.sampling
    explains = batch.spanning and case.has_difficulty
    drawn = RUN.epsilons if compares else batch.epsilons * bool(each)
    advises = batch.spanning and case.recommends and (case.figures or case.page)
    if not (drawn or explains or advises):
        continue

    rule:
        name:
            name
        input:
            if_outdated(name),
            store=[folder.store] * bool(case.sampling),
            surveys=[folder.survey(e) for e in drawn if not case.sampling],
            insights=[folder.insight(t) for t in case.insight_tables] * explains,
            recommendation=[folder.recommendation] * advises,
        output:
            recommendation=figure_files(folder.path, ("recommendation",) * advises),
            each=[f for e in batch.epsilons for f in figure_files(folder.at(e), each)],
            comparisons=figure_files(folder.path, paths.COMPARISON_FIGURES * compares),
            insights=figure_files(folder.insights, paths.INSIGHT_FIGURES * explains),
        log:
            OUT.logs / case.name / f"figures{batch.name}.log",
        localrule: True
        threads: MACHINE.drawing_threads(len(BATCHES))
        params:
            case=case,
            epsilons=RUN.epsilons,
            title=RUN.title(case),
            max_nodes=RUN.config["analysis"]["max_nodes"],
        script:
            SCRIPTS / "figures.py"


EXHAUSTIVE = [case for case in RUN.cases if not case.sampling]
NOISY = [case for case in EXHAUSTIVE if case.noise]
IS_PUBLISHED = any(transcribed(c, e) for c in EXHAUSTIVE for e in RUN.epsilons)

if EXHAUSTIVE:

    rule overview:
        input:
            if_outdated("overview"),
            surveys=[c.folder.survey(e) for c in EXHAUSTIVE for e in RUN.epsilons],
            about=[case.folder.about for case in EXHAUSTIVE],
            noise=[case.folder.noise for case in NOISY],
        output:
            figures=figure_files(OUT.figures, paths.OVERVIEW_FIGURES),
            posters=figure_files(OUT.posters, figures_of(RUN)),
            agreement=figure_files(OUT.figures, ("published-counts",) * IS_PUBLISHED),
            comparisons=figure_files(
                OUT.figures, [f"compare-{d}" for d in RUN.comparisons]
            ),
            noise=[OUT.noise, *figure_files(OUT.figures, ("noise",))] * bool(NOISY),
        log:
            OUT.logs / "overview.log",
        # The longest of the jobs that draw, which would else run alone at the end.
        priority: 1
        localrule: True
        params:
            run=RUN,
        script:
            SCRIPTS / "overview.py"


PAGES = [case for case in RUN.cases if case.page]


# It only links to the figures, so it need not wait for them.
rule report:
    input:
        if_outdated("report"),
        analysis=outputs_of("analyse"),
        choices=[case.folder.recommendation for case in RUN.cases if case.recommends],
        noise=[OUT.noise] * bool(NOISY),
        comparisons=[OUT.comparisons] * bool(RUN.comparisons),
    output:
        front=OUT.report,
        manifest=OUT.manifest,
        summary=OUT.summary,
        tables=[OUT.tables / name for name in paths.SUMMARY_TABLES],
        pages=[case.folder.page for case in PAGES],
        maps=[OUT.map(c.name, e) for c in PAGES if not c.sampling for e in RUN.epsilons],
        assets=[OUT.assets / name for name in paths.ASSETS],
    log:
        OUT.logs / "report.log",
    localrule: True
    params:
        run=RUN,
    script:
        SCRIPTS / "report.py"
