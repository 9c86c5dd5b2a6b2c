rule variance:
    input:
        sums=FILES.cells(),
        genes=FILES.qc_genes,
        fitted=study_normalizations,
    output:
        table=FILES.variance(),
        notes=FILES.notes("variance/{comparison}"),
    params:
        variants=lambda wildcards: study(wildcards).variants,
        code=fingerprint("variance"),
    log:
        FILES.log("variance/{comparison}"),
    threads: FIT_THREADS
    resources:
        mem_mb=memory(2000, 2),
        runtime=minutes(120),
    conda:
        ENVIRONMENT
    script:
        "../scripts/variance.py"
