rule fit_normalization:
    input:
        data=data_file,
        cells=FILES.qc_cells,
    output:
        FILES.fitted(),
    params:
        layer=setting("data", "layer"),
        code=fingerprint("fit_normalization"),
    log:
        FILES.log("fit_normalization/{normalization}"),
    resources:
        mem_mb=memory(3000),
        runtime=120,
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_normalization.py"
