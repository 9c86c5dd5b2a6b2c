include: "inputs/de.smk"


rule sums:
    input:
        unpack(design_input),
        pieces=pieces_of_sums,
    output:
        sums=FILES.sums(),
        design=FILES.design(),
        check=FILES.design_check(),
        notes=FILES.notes("sums/{comparison}"),
    params:
        reading=reading,
        columns=columns(),
        comparison=setting("comparisons", "{comparison}"),
        seed=lambda wildcards: CONFIG.seed if splits_counts(wildcards) else 0,
        code=fingerprint("sums"),
    log:
        FILES.log("sums/{comparison}"),
    priority: 1
    resources:
        mem_mb=memory(1000, 0.5, 3000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/sums.py"


use rule sums as part_sums with:
    input:
        unpack(design_input),
    output:
        pieces=temp(FILES.part_sums()),
    log:
        FILES.log("part_sums/{comparison}/{part}"),


# Apart from `sums`, so that a method that needs only sums does not wait for the cells.
use rule sums as cells with:
    input:
        unpack(design_input),
    output:
        cells=FILES.cells(),
    log:
        FILES.log("cells/{comparison}"),
    priority: 0
    resources:
        mem_mb=memory(1500, 1),
        runtime=minutes(30),


use rule sums as sketch with:
    input:
        unpack(design_input),
    output:
        sketch=FILES.sketch(),
        notes=FILES.notes("sketch/{comparison}"),
    log:
        FILES.log("sketch/{comparison}"),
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
    threads: cores()
    resources:
        mem_mb=lambda wildcards, input, attempt: memory(1000, 1, 64_000 if options(wildcards).reads else 2000)(wildcards, input, attempt),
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
        mem_mb=memory(400, 5),
        runtime=minutes(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/calls.py"
