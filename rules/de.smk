def splits_counts(wildcards):
    return study(wildcards).splits_counts(wildcards.comparison)


def tested_clusters(wildcards):
    if splits_counts(wildcards):
        return files_of(wildcards.study).half_labels
    comparison = study(wildcards).comparisons[wildcards.comparison]
    return cluster_labels(wildcards, comparison.condition, comparison.by, *comparison.subset)


rule sums:
    input:
        data=data_file,
        cells=FILES.qc_cells,
        clusters=tested_clusters,
        seen_clusters=lambda wildcards: cluster_labels(wildcards, "hippo") if splits_counts(wildcards) else [],
    output:
        sums=FILES.sums(),
        design=FILES.design(),
        notes=FILES.notes("sums/{comparison}"),
    params:
        layer=setting("data", "layer"),
        columns=columns(),
        comparison=setting("comparisons", "{comparison}"),
        seed=lambda wildcards: CONFIG.seed if splits_counts(wildcards) else 0,
        code=fingerprint("sums"),
    log:
        FILES.log("sums/{comparison}"),
    priority: 1
    resources:
        mem_mb=memory(3000),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/sums.py"


# Apart from `sums`, so that a method that needs only sums does not wait for the cells.
use rule sums as cells with:
    output:
        sums=FILES.cells(),
    log:
        FILES.log("cells/{comparison}"),
    priority: 0


rule fit:
    input:
        sums=method_sums,
        fitted=method_normalization,
        genes=FILES.qc_genes,
    output:
        table=FILES.fit(),
        notes=FILES.notes("fit/{comparison}/{method}"),
    params:
        options=method_options,
        seed=lambda wildcards: CONFIG.seed if METHODS[wildcards.method].is_random else 0,
        primary=lambda wildcards: study(wildcards).methods[0] == wildcards.method,
        code=lambda wildcards: fingerprint("fit", METHODS[wildcards.method].file),
    log:
        FILES.log("fit/{comparison}/{method}"),
    threads: FIT_THREADS
    resources:
        mem_mb=memory(2000, 3),
        runtime=minutes(120),
    conda:
        method_environment
    script:
        "../scripts/fit.py"


rule calls:
    input:
        FILES.fit(),
    output:
        FILES.de(),
    params:
        calls=setting("calls"),
        code=fingerprint("calls"),
    log:
        FILES.log("calls/{comparison}/{method}"),
    resources:
        mem_mb=memory(500, 10),
        runtime=minutes(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/calls.py"
