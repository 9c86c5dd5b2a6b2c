def workbook_inputs(wildcards):
    files, settings = files_of(wildcards.study), study(wildcards)
    found = [files.de(comparison, method) for comparison in settings.comparisons for method in settings.methods]
    for comparison in settings.comparisons:
        found += [files.design(comparison), files.enrichment(comparison, settings.methods[0])]
        found += [files.ranked_enrichment(comparison)] if settings.enrichment.ranked else []
    return found


def data_notes(wildcards):
    jobs = [f"prepare/{part}" for part in range(len(files_to_prepare(wildcards.study)))]
    return [files_of(wildcards.study).notes(job) for job in jobs + ["convert"] * bool(study(wildcards).data.reader)]


def report_inputs(wildcards):
    files, settings = files_of(wildcards.study), study(wildcards)
    found = [files.qc_samples, files.gene_sets, files.notes("qc"), files.notes("gene_sets")]
    found += [files.record, *workbook_inputs(wildcards)]
    found += [*map(files.clustering, CLUSTER_TABLES), files.notes("clustering")] if settings.clustering else []
    found += [files.umap, files.notes("umap")] if settings.has_umap else []
    found += map(files.normalization, NORMALIZATION_TABLES) if settings.normalizations else []
    found += [files.notes(f"normalization/{name}") for name in settings.variants if name in FITTED]
    found += [files.integrated] if "integrated" in settings.variants else []
    for comparison in settings.comparisons:
        found += [files.design_check(comparison), files.sums(comparison), files.sketch(comparison), files.notes(f"sketch/{comparison}"), files.notes(f"sums/{comparison}")]
        found += [files.effects(table, comparison) for table in EFFECT_TABLES if settings.normalizations]
        found += [files.variance(comparison), files.notes(f"variance/{comparison}")] if settings.variance else []
        for method in settings.methods:
            found += [files.enrichment(comparison, method)]
            found += [files.notes(f"fit/{comparison}/{method}")]
        found += [files.nulls(table, comparison, method) for method in settings.assessed for table in NULL_TABLES]
    return found
