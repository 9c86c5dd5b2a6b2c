include: "inputs/data.smk"


rule download:
    output:
        FILES.downloaded(),
    params:
        url=setting("data", "url"),
        sha256=setting("data", "sha256"),
    log:
        FILES.log("download{suffix}"),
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
    threads: min(MOST_CORES, 4)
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


rule prepare:
    input:
        files=part_files,
        metadata=lambda wildcards: metadata_files(wildcards) if is_dense_table(wildcards) else [],
    output:
        prepared=FILES.prepared(),
        notes=FILES.notes("prepare/{part}"),
    params:
        layer=setting("data", "layer"),
        stamps=lambda wildcards: stamps(*([] if study(wildcards).data.url else part_files(wildcards))),
        code=fingerprint("prepare"),
    log:
        FILES.log("prepare/{part}"),
    priority: 1
    resources:
        mem_mb=memory(2000, 10),
        runtime=minutes(30, 0.1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prepare.py"


rule record:
    input:
        given_files,
    output:
        FILES.record,
    params:
        config=lambda wildcards: {"seed": CONFIG.seed, "studies": {wildcards.study: setting()(wildcards)}},
        stamps=lambda wildcards: stamps(*(path for path in given_files(wildcards) if not path.startswith(files_of(wildcards.study).path("")))),
        code=fingerprint("record", "**/*.py"),
    log:
        FILES.log("record"),
    resources:
        mem_mb=memory(300),
        runtime=minutes(10),
    conda:
        ENVIRONMENT
    script:
        "../scripts/record.py"
