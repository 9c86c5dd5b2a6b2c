"""donorwise: read -> QC -> clusters, normalisations -> sums -> variance, methods -> nulls, enrichment -> report."""


include: "rules/common.smk"
include: "rules/run.smk"
include: "rules/data.smk"
include: "rules/qc.smk"
include: "rules/clustering.smk"
include: "rules/normalize.smk"
include: "rules/variance.smk"
include: "rules/de.smk"
include: "rules/nulls.smk"
include: "rules/enrichment.smk"
include: "rules/report.smk"
include: "rules/benchmark.smk"


rule all:
    default_target: True
    input:
        [files_of(name).report for name in CONFIG.names],
        [files_of(name).workbook for name in CONFIG.studies],
