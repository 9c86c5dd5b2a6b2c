# The demo: a small simulated study, run through every stage with no network.
# To use your own data, copy this file and edit it. docs/config-reference.md lists every key.
outdir: results
seed: 0

studies:
  demo:
    data:
      # For real data: `path: cells.h5ad`, or `url:` with `sha256:`.
      simulate:
        donors: 8
        cell_types: 2
        term: GO:0051607 # defense response to virus: the genes with an effect come from it
    donor: donor # the cell column that holds the replicate
    qc: {min_genes: 200, max_mito: 0.2}
    clustering: {k: 4} # HIPPO; adds the cell column `hippo`
    normalizations: [cpm, lognorm, vst, integrated]
    comparisons:
      treated_vs_control:
        condition: condition
        test: treated
        reference: control
        by: cell_type # one analysis for each level
    calls: {padj: 0.05}
