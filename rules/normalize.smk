include: "inputs/normalize.smk"


rule fit_normalization:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
    output:
        fitted=FILES.fitted(),
        notes=FILES.notes("normalization/{normalization}"),
    params:
        reading=reading,
        integrate_by=integration_column,
        code=fingerprint("fit_normalization"),
    log:
        FILES.log("fit_normalization/{normalization}"),
    priority: 1
    threads: cores()
    resources:
        mem_mb=memory(3000, 5),
        runtime=minutes(240),
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_normalization.py"


rule integrated_values:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
        fitted=FILES.fitted("integrated"),
    output:
        FILES.integrated,
    params:
        reading=reading,
        code=fingerprint("integrated_values"),
    log:
        FILES.log("integrated_values"),
    resources:
        mem_mb=memory(1500, 2),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/integrated_values.py"


rule normalization_summary:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
        clusters=lambda wildcards: cluster_labels(wildcards, study(wildcards).kind_column),
        fitted=study_normalizations,
    output:
        **{table: FILES.normalization(table) for table in NORMALIZATION_TABLES},
    params:
        reading=reading,
        variants=lambda wildcards: study(wildcards).variants,
        cell_type=lambda wildcards: study(wildcards).kind_column,
        genes=setting("show_genes"),
        seed=CONFIG.seed,
        code=fingerprint("normalization_summary"),
    log:
        FILES.log("normalization_summary"),
    priority: 1
    resources:
        mem_mb=memory(1000, 0.05),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/normalization_summary.py"


rule normalization_effects:
    input:
        sums=FILES.sketch(),
        genes=FILES.qc_genes,
        fitted=study_normalizations,
    output:
        [FILES.effects(table) for table in EFFECT_TABLES],
    params:
        variants=lambda wildcards: study(wildcards).variants,
        code=fingerprint("normalization_effects", "methods/ttest.py", "methods/poisson_glmm.py"),
    log:
        FILES.log("normalization_effects/{comparison}"),
    threads: cores()
    resources:
        mem_mb=memory(1000, 3, 2000),
        runtime=minutes(120),
    conda:
        ENVIRONMENT
    script:
        "../scripts/normalization_effects.py"
