# Store -> analysis. Nothing here trains a model on the search's rows again.


rule stamp:
    output:
        stamp=touch(OUT.private / "{setting}.{key}.stamp"),
    priority: 3
    localrule: True


rule about:
    input:
        store=CASE.store,
    output:
        about=CASE.about,
    log:
        LOGS / "about.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=command("about"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


rule analyse:
    input:
        store=CASE.store,
        settings=RUN.stamps["analysis"],
    output:
        survey=CASE.survey("{epsilon}"),
        optima=CASE.optima("{epsilon}"),
        networks=CASE.networks("{epsilon}"),
    log:
        LOGS / "analyse-{epsilon}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: threads_for(needs.analysis_mb)
    resources:
        **resources(needs.analysis_mb),
    params:
        job=command("analyse"),
    shell:
        "{params.job} {wildcards.case} {wildcards.epsilon} > {log:q}"


rule insights:
    input:
        store=CASE.store,
        epsilons=RUN.stamps["epsilons"],
    output:
        tables=[CASE.insights / name for name in layout.INSIGHT_TABLES],
        figures=figures(CASE.insights, layout.INSIGHT_FIGURES),
    log:
        LOGS / "insights.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: threads_for(needs.insights_mb)
    resources:
        **resources(needs.insights_mb),
    params:
        job=command("insights"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


# What a landscape too large for `insights` still gets.
rule essentials:
    input:
        store=CASE.store,
    output:
        tables=[CASE.insights / name for name in layout.ESSENTIAL_TABLES],
    log:
        LOGS / "essentials.log",
    wildcard_constraints:
        case=one_of(case.name for case in EXHAUSTIVE if not case.insights),
    localrule: True
    conda:
        ENVIRONMENT
    threads: threads_for(needs.analysis_mb)
    resources:
        **resources(needs.analysis_mb),
    params:
        job=command("essentials"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


ruleorder: essentials > insights


rule pool:
    input:
        store=CASE.store,
        epsilons=RUN.stamps["epsilons"],
    output:
        counts=CASE.noise,
    log:
        LOGS / "pool.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: threads_for(needs.insights_mb)
    resources:
        **resources(needs.insights_mb),
    params:
        job=command("pool"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


rule sampled:
    input:
        store=CASE.store,
        settings=RUN.stamps["analysis"],
        epsilons=RUN.stamps["epsilons"],
    output:
        estimates=CASE.estimates,
        best=[CASE.best_found(epsilon) for epsilon in RUN.epsilons],
    log:
        LOGS / "sampled.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **resources(needs.analysis_mb),
    params:
        job=command("sampled"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"


rule honest:
    input:
        store=CASE.store,
        surveys=case_surveys,
        epsilons=RUN.stamps["epsilons"],
    output:
        errors=CASE.honest,
    log:
        LOGS / "honest.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **resources(needs.merging_mb),
    params:
        job=command("honest"),
    shell:
        "{params.job} {wildcards.case} > {log:q}"
