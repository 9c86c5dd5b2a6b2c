include: "inputs/clustering.smk"


rule clustering:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
    output:
        **{table: FILES.clustering(table) for table in CLUSTER_TABLES},
        notes=FILES.notes("clustering"),
    params:
        reading=reading,
        clustering=lambda wildcards: study(wildcards).clustering.model_dump(exclude={"split_counts"}),
        seed=CONFIG.seed,
        code=fingerprint("clustering"),
    log:
        FILES.log("clustering"),
    priority: 1
    resources:
        mem_mb=memory(2000, 10),
        runtime=minutes(120),
    conda:
        ENVIRONMENT
    script:
        "../scripts/clustering.py"


use rule clustering as clustering_on_half with:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
        like=FILES.clustering("labels"),
    output:
        labels=FILES.half_labels,
    log:
        FILES.log("clustering_on_half"),


rule umap:
    input:
        unpack(counts_input),
        cells=FILES.qc_cells,
        clusters=lambda wildcards: cluster_labels(wildcards, "hippo"),
    output:
        table=FILES.umap,
        notes=FILES.notes("umap"),
    params:
        reading=reading,
        columns=umap_columns,
        seed=CONFIG.seed,
        code=fingerprint("umap_table"),
    log:
        FILES.log("umap"),
    resources:
        mem_mb=memory(4000),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/umap_table.py"
