rule download:
    output:
        FILES.downloaded,
    params:
        url=setting("data", "url"),
        sha256=setting("data", "sha256"),
    log:
        FILES.log("download"),
    localrule: True  # compute nodes often have no network
    resources:
        mem_mb=memory(500),
        runtime=240,
    conda:
        ENVIRONMENT
    script:
        "../scripts/download.py"


rule simulate:
    output:
        FILES.simulated,
    params:
        simulation=setting("data", "simulate"),
        seed=CONFIG.seed,
        code=fingerprint("simulate"),
    log:
        FILES.log("simulate"),
    resources:
        mem_mb=memory(2000),
        runtime=30,
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulate.py"
