# Analysis -> figures, tables and the report. All are small, whatever the size of the space.


rule figures:
    input:
        survey=CASE.survey("{epsilon}"),
    output:
        figures=figures(CASE.at("{epsilon}"), layout.EPSILON_FIGURES),
    log:
        LOGS / "figures-{epsilon}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("figures"),
    shell:
        "{params.job} {wildcards.case} {wildcards.epsilon} > {log:q}"


rule compare:
    input:
        surveys=case_surveys,
        epsilons=RUN.stamps["epsilons"],
    output:
        figures=figures(CASE.path, layout.COMPARISON_FIGURES),
    log:
        LOGS / "compare.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("compare"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


rule overview:
    input:
        surveys=surveys(EXHAUSTIVE),
        manifest=RUN.stamps["manifest"],
    output:
        figures=figures(OUT.figures, layout.OVERVIEW_FIGURES),
    log:
        OUT.logs / "overview.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("overview"),
    shell:
        "{params.job} > {log:q}"


rule posters:
    input:
        surveys=poster_surveys(),
        headers=[RUN.folder_of(case).about for case in POSTER_CASES],
    output:
        figures=figures(OUT.posters, layout.POSTER_FIGURES),
    log:
        OUT.logs / "posters.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("posters"),
    shell:
        "{params.job} > {log:q}"


rule noise:
    input:
        counts=[RUN.folder_of(case).noise for case in EXHAUSTIVE if case.noise],
        manifest=RUN.stamps["manifest"],
    output:
        table=OUT.figures / "noise.csv",
        figures=figures(OUT.figures, ["noise"]),
    log:
        OUT.logs / "noise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("noise"),
    shell:
        "{params.job} > {log:q}"


rule tables:
    input:
        surveys=surveys(EXHAUSTIVE),
        estimates=[RUN.folder_of(case).estimates for case in SAMPLED],
        headers=[RUN.folder_of(case).about for case in RUN.cases.values()],
        manifest=RUN.stamps["manifest"],
    output:
        summary=OUT.summary,
        tables=[OUT.tables / name for name in layout.SUMMARY_TABLES],
    log:
        OUT.logs / "tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("tables"),
    shell:
        "{params.job} > {log:q}"


rule report:
    input:
        results=report_inputs(),
        manifest=RUN.stamps["manifest"],
    output:
        front=OUT.report,
        pages=[RUN.folder_of(case).page for case in RUN.cases.values() if case.page],
        assets=[OUT.assets / name for name in layout.ASSETS],
    log:
        OUT.logs / "report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("report"),
    shell:
        "{params.job} > {log:q}"
