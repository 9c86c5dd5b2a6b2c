def report_inputs(wildcards):
    files, settings = files_of(wildcards.study), study(wildcards)
    found = [files.qc_samples, files.gene_sets, files.notes("qc"), files.notes("gene_sets")]
    for comparison in settings.comparisons:
        found += [files.design(comparison), files.notes(f"sums/{comparison}")]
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
        code=fingerprint("report", "report/page.html", "report/page.css"),
    log:
        FILES.log("report"),
    resources:
        mem_mb=memory(1500, 5),
        runtime=30,
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
