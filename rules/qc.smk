include: "inputs/qc.smk"


rule qc:
    input:
        unpack(counts_input),
    output:
        cells=FILES.qc_cells,
        genes=FILES.qc_genes,
        notes=FILES.notes("qc"),
    params:
        reading=reading,
        columns=columns("donor", "batch", "sample", "library_size"),
        qc=setting("qc"),
        seed=lambda wildcards: CONFIG.seed if study(wildcards).qc.doublets else 0,
        stamp=lambda wildcards: stamps(study(wildcards).data.path, study(wildcards).data.samples, *metadata_files(wildcards)),
        code=fingerprint("qc"),
    log:
        FILES.log("qc"),
    priority: 1  # the jobs that check the input come before any fit
    resources:
        mem_mb=memory(1000, 0.05),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/qc.py"


# Apart from `qc`, because its samples follow the comparisons, and a new comparison must not refit the others.
rule qc_samples:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
    output:
        FILES.qc_samples,
    params:
        reading=reading,
        columns=columns("batch", "sample"),
        conditions=sample_conditions,
        code=fingerprint("qc_samples"),
    log:
        FILES.log("qc_samples"),
    resources:
        mem_mb=memory(1000, 0.05),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/qc_samples.py"
