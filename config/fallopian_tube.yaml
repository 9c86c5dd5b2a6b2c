# Case study 1 of the GLIMES paper: T and NK cells of the post-menopausal fallopian tube, in five donors.
# Data: Lengyel et al. 2022. No direct address is known, so download the file and put it beside this one.
# Its column names and levels are unconfirmed; if one is wrong, the error lists the right ones. See docs/glimes.md.
studies:
  fallopian_tube:
    data:
      path: fallopian_tube.h5ad
      source: >-
        https://cellxgene.cziscience.com/collections/d36ca85c-3e8b-444c-ba3e-a645040c6185,
        data set "Fallopian tube RNA", as .h5ad
    donor: donor_id
    cell_type: cell_type
    qc:
      exclude: {assay: Drop-seq} # the paper has only the 10x cells
    clustering:
      k: 20
      subset: {cell_type: mature NK T cell}
      # The authors' cluster numbers are not public. Each cluster takes the type whose markers are highest in it,
      # and the clusters of a type are numbered by their donors, then their cells.
      markers:
        NK: [GNLY, KLRD1, TYROBP]
        CD4 T: [CD4, CD40LG, IL7R]
        CD8 T: [CD8A, CD8B]
        naive T: [CCR7, SELL, LEF1]
      split_counts: false # the paper's way, which inflates significance
    normalizations: [cpm, vst, integrated]
    show_genes: [RUNX3]
    comparisons:
      two_cd8_clusters: {condition: hippo_name, test: CD8 T 1, reference: CD8 T 2} # the paper's 12 and 13
      nk_vs_cd4: {condition: hippo_name, test: NK 1, reference: CD4 T 1} # 19 and 2
      nk_vs_cd8: {condition: hippo_name, test: NK 1, reference: CD8 T 1} # 19 and 13
      cd4_vs_naive: {condition: hippo_type, test: CD4 T, reference: naive T} # pooled: 2 and 19, 8 and 17
    methods: [poisson_glmm, binomial_glmm, deseq2, edger, mast, wilcoxon, mm_vst, mm_poisson, donorwise]
    options: # the authors' settings, faults included
      poisson_glmm: {random: [donor]}
      binomial_glmm: {random: [donor], variant: paper}
      edger: {input: cpm, enough_cells: 20}
      wilcoxon: {input: integrated, version: 5, min_log2fc: 0.1, min_pct: 0.01, min_detection: 0}
      mm_vst: {random: [sample], variant: paper, enough_cells: 20}
      mm_poisson: {random: [sample], variant: paper, enough_cells: 20}
    calls: {padj: 0.05, log2fc: 0.585}
