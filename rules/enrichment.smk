rule gene_sets:
    input:
        genes=FILES.qc_genes,
        gmt=gmt_files,
    output:
        sets=FILES.gene_sets,
        notes=FILES.notes("gene_sets"),
    params:
        enrichment=setting("enrichment"),
        organism=setting("organism"),
        stamps=lambda wildcards: stamps(*gmt_files(wildcards)),
        downloads=lambda wildcards: files_of(wildcards.study).go_downloads,
        code=fingerprint("gene_sets"),
    log:
        FILES.log("gene_sets"),
    localrule: True  # it may download
    priority: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/gene_sets.py"


rule enrichment:
    input:
        table=FILES.de(),
        sets=FILES.gene_sets,
    output:
        FILES.enrichment(),
    params:
        min_size=setting("enrichment", "min_size"),
        max_size=setting("enrichment", "max_size"),
        code=fingerprint("enrichment"),
    log:
        FILES.log("enrichment/{comparison}/{method}"),
    resources:
        mem_mb=memory(600, 5),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/enrichment.py"


rule ranked_enrichment:
    input:
        table=lambda wildcards: files_of(wildcards.study).fit(wildcards.comparison, study(wildcards).methods[0]),
        sums=FILES.sums(),
        sets=FILES.gene_sets,
    output:
        FILES.ranked_enrichment(),
    params:
        min_size=setting("enrichment", "min_size"),
        max_size=setting("enrichment", "max_size"),
        seed=CONFIG.seed,
        code=fingerprint("ranked_enrichment"),
    log:
        FILES.log("ranked_enrichment/{comparison}"),
    threads: cores()
    resources:
        mem_mb=memory(1000, 5),
        runtime=minutes(30, 0.5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/ranked_enrichment.py"
