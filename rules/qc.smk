rule qc:
    input:
        data=data_file,
    output:
        cells=FILES.qc_cells,
        genes=FILES.qc_genes,
        notes=FILES.notes("qc"),
    params:
        layer=setting("data", "layer"),
        columns=columns("donor", "batch", "sample", "library_size"),
        qc=setting("qc"),
        seed=lambda wildcards: CONFIG.seed if study(wildcards).qc.doublets else 0,
        stamp=lambda wildcards: stamps(study(wildcards).data.path),
        code=fingerprint("qc"),
    log:
        FILES.log("qc"),
    priority: 1  # the jobs that check the input come before any fit
    resources:
        mem_mb=memory(1500, 1),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/qc.py"


def sample_conditions(wildcards):
    conditions = {comparison.condition for comparison in study(wildcards).comparisons.values()}
    return sorted(name for name in conditions if not study(wildcards).needs_clusters(name))


# Apart from `qc`, because its samples follow the comparisons, and a new comparison must not refit the others.
rule qc_samples:
    input:
        data=data_file,
        cells=FILES.qc_cells,
    output:
        FILES.qc_samples,
    params:
        columns=columns("batch", "sample"),
        conditions=sample_conditions,
        code=fingerprint("qc_samples"),
    log:
        FILES.log("qc_samples"),
    resources:
        mem_mb=memory(1500),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/qc_samples.py"
