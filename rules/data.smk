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
        runtime=minutes(240),
    conda:
        ENVIRONMENT
    script:
        "../scripts/download.py"


rule simulate:
    input:
        lambda wildcards: study(wildcards).data.simulate.like or [],
    output:
        FILES.simulated,
    params:
        simulation=lambda wildcards: study(wildcards).data.simulate.model_dump(exclude_unset=True),
        seed=CONFIG.seed,
        code=fingerprint("simulate"),
    log:
        FILES.log("simulate"),
    threads: FIT_THREADS
    resources:
        mem_mb=memory(2000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulate.py"


use rule download as download_published with:
    output:
        FILES.published(),
    params:
        url=setting("data", "files", "{file}", "url"),
        sha256=setting("data", "files", "{file}", "sha256"),
    log:
        FILES.log("download/{file}"),


def published_files(wildcards):
    files = study(wildcards).data.files
    return {name: file.path or files_of(wildcards.study).published(name) for name, file in files.items()}


rule convert:
    input:
        unpack(published_files),
    output:
        data=FILES.converted,
        notes=FILES.notes("convert"),
    params:
        reader=setting("data", "reader"),
        stamps=lambda wildcards: stamps(*(file.path for file in study(wildcards).data.files.values())),
        code=lambda wildcards: fingerprint("convert", f"read/published/{study(wildcards).data.reader}.py"),
    log:
        FILES.log("convert"),
    resources:
        mem_mb=memory(4000),
        runtime=minutes(60),
    conda:
        ENVIRONMENT
    script:
        "../scripts/convert.py"
