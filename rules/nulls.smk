rule nulls:
    input:
        sums=FILES.sums(),
        sketch=FILES.sketch(),
        fitted=method_normalization,
        genes=FILES.qc_genes,
    output:
        **{table: FILES.nulls(table) for table in NULL_TABLES},
    params:
        options=method_options,
        nulls=lambda wildcards: study(wildcards).nulls.model_dump(exclude={"methods"}),
        seed=CONFIG.seed,
        code=lambda wildcards: fingerprint("nulls", METHODS[wildcards.method].file),
    log:
        FILES.log("nulls/{comparison}/{method}"),
    threads: cores()
    resources:
        mem_mb=memory(1000, 1, 2000),
        runtime=minutes(240),
    conda:
        method_environment
    script:
        "../scripts/nulls.py"
