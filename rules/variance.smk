rule variance:
    input:
        sums=FILES.sketch(),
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
    threads: cores()
    resources:
        mem_mb=memory(1000, 3, 2000),
        runtime=minutes(120),
    conda:
        ENVIRONMENT
    script:
        "../scripts/variance.py"
