include: "inputs/benchmark.smk"


use rule download as download_truth with:
    output:
        BENCH.truth(),
    params:
        url=lambda wildcards: scenario(wildcards).truth.url,
        sha256=lambda wildcards: scenario(wildcards).truth.sha256,
    log:
        BENCH.log("download/{scenario}"),


rule trials:
    input:
        unpack(scenario_inputs),
    output:
        trials=BENCH.trial("npz"),
        cells=BENCH.trial("tsv"),
        quiet_notes=BENCH.trial("txt"),
    params:
        scenario=lambda wildcards: scenario(wildcards).model_dump(exclude_unset=True, exclude={"repeats"}),
        entries=entries,
        min_detection=lambda wildcards: bench(wildcards).min_detection,
        reading=from_study(reading),
        columns=from_study(columns()),
        comparison=lambda wildcards: scenario(wildcards).study and scenario_comparison(scenario(wildcards)).model_dump(),
        seed=CONFIG.seed,
        code=entries_code("trials"),
    log:
        BENCH.log("trials/{scenario}/{repeat}-{env}"),
    resources:
        mem_mb=memory(4000, 3),
        runtime=minutes(120),
    conda:
        lambda wildcards: environment(wildcards.env)
    script:
        "../scripts/trials.py"


rule runtimes:
    output:
        BENCH.runtime(),
    params:
        runtime=lambda wildcards: bench(wildcards).runtime.model_dump(),
        entries=entries,
        min_detection=lambda wildcards: bench(wildcards).min_detection,
        seed=CONFIG.seed,
        code=entries_code("runtimes"),
    log:
        BENCH.log("runtimes/{env}"),
    resources:
        mem_mb=memory(4000),
        runtime=minutes(240),
    conda:
        lambda wildcards: environment(wildcards.env)
    script:
        "../scripts/runtimes.py"


rule benchmark_scores:
    input:
        benchmark_inputs,
    output:
        [BENCH.table(table) for table in (*BENCHMARK_TABLES, "cells", "runtime")],
    params:
        benchmark=lambda wildcards: bench(wildcards).model_dump(exclude_unset=True),
        code=fingerprint("benchmark_scores"),
    log:
        BENCH.log("scores"),
    resources:
        mem_mb=memory(3000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/benchmark_scores.py"


rule benchmark_report:
    input:
        rules.benchmark_scores.output,
    output:
        page=report(BENCH.report, caption="captions/benchmark.rst", category="{benchmark}", labels={"file": "report"}),
        figures=directory(BENCH.figures),
    params:
        benchmark=lambda wildcards: bench(wildcards).model_dump(exclude_unset=True),
        seed=CONFIG.seed,
        code=fingerprint("benchmark_report", "report/templates/*"),
    log:
        BENCH.log("report"),
    resources:
        mem_mb=memory(2000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/benchmark_report.py"
