rule sums:
    input:
        data=data_file,
        cells=FILES.qc_cells,
    output:
        sums=FILES.sums(),
        design=FILES.design(),
        notes=FILES.notes("sums/{comparison}"),
    params:
        layer=setting("data", "layer"),
        columns=columns(),
        comparison=setting("comparisons", "{comparison}"),
        code=fingerprint("sums"),
    log:
        FILES.log("sums/{comparison}"),
    priority: 1
    resources:
        mem_mb=memory(3000),
        runtime=60,
    conda:
        ENVIRONMENT
    script:
        "../scripts/sums.py"


rule fit:
    input:
        sums=FILES.sums(),
        genes=FILES.qc_genes,
    output:
        table=FILES.fit(),
        notes=FILES.notes("fit/{comparison}/{method}"),
    params:
        options=method_options,
        primary=lambda wildcards: study(wildcards).methods[0] == wildcards.method,
        code=lambda wildcards: fingerprint("fit", f"methods/{wildcards.method}.py"),
    log:
        FILES.log("fit/{comparison}/{method}"),
    threads: FIT_THREADS
    resources:
        mem_mb=memory(2000),
        runtime=120,
    conda:
        ENVIRONMENT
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
        runtime=15,
    conda:
        ENVIRONMENT
    script:
        "../scripts/calls.py"
