def report_inputs(wildcards):
    files, settings = files_of(wildcards.study), study(wildcards)
    found = [files.qc_samples, files.gene_sets, files.notes("qc"), files.notes("gene_sets")]
    found += [files.record, *(files.notes(f"prepare/{part}") for part in range(len(files_to_prepare(wildcards.study))))]
    found += [files.notes("convert")] if settings.data.reader else []
    found += [*map(files.clustering, CLUSTER_TABLES), files.notes("clustering")] if settings.clustering else []
    found += [files.umap, files.notes("umap")] if settings.has_umap else []
    found += map(files.normalization, NORMALIZATION_TABLES) if settings.normalizations else []
    found += [files.notes(f"normalization/{name}") for name in settings.variants if name in FITTED]
    found += [files.integrated] if "integrated" in settings.variants else []
    for comparison in settings.comparisons:
        found += [files.design(comparison), files.design_check(comparison), files.sums(comparison), files.sketch(comparison), files.notes(f"sketch/{comparison}"), files.notes(f"sums/{comparison}")]
        found += [files.effects(table, comparison) for table in EFFECT_TABLES if settings.normalizations]
        found += [files.variance(comparison), files.notes(f"variance/{comparison}")] if settings.variance else []
        for method in settings.methods:
            found += [files.de(comparison, method), files.enrichment(comparison, method)]
            found += [files.notes(f"fit/{comparison}/{method}")]
        found += [files.nulls(table, comparison, method) for method in settings.assessed for table in NULL_TABLES]
    return found


rule report:
    input:
        report_inputs,
    output:
        page=FILES.report,
        figures=directory(FILES.figures),
    params:
        study=setting(),
        seed=CONFIG.seed,
        code=fingerprint("report", "report/templates/*"),
    log:
        FILES.log("report"),
    resources:
        mem_mb=memory(1000, 1, 3000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
