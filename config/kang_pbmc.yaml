# Case study 3 of the GLIMES paper: PBMC of eight lupus patients, with and without interferon beta.
# Data: Kang et al. 2018, GEO GSE96583. The addresses and checksums are unconfirmed: see docs/glimes.md.
studies:
  kang_pbmc:
    data:
      reader: kang
      files:
        ctrl:
          url: https://ftp.ncbi.nlm.nih.gov/geo/samples/GSM2560nnn/GSM2560248/suppl/GSM2560248_2.1.mtx.gz
          sha256: 32add28a0b3397d9ef3f220b7a6a55e98e60fe7b66fe48d0986d634df8ca0013
        stim:
          url: https://ftp.ncbi.nlm.nih.gov/geo/samples/GSM2560nnn/GSM2560249/suppl/GSM2560249_2.2.mtx.gz
          sha256: 8aecc98a7ac4957bbc2570f87ebe8ce97332a5bcdbf557d40bd5aabfd287bdc5
        genes:
          url: https://ftp.ncbi.nlm.nih.gov/geo/series/GSE96nnn/GSE96583/suppl/GSE96583_batch2.genes.tsv.gz
          sha256: 93aa4e9b530ef9d6411ca129b416324c5cc1cc5a01a1fa6ed4f4a845480ed3ca
        cells:
          url: https://ftp.ncbi.nlm.nih.gov/geo/series/GSE96nnn/GSE96583/suppl/GSE96583_batch2.total.tsne.df.tsv.gz
          sha256: 1d57e72e92ca8695250e88cc0f1c3fa8c0be1175d974f8b427c58f1274dc6c09
    donor: ind
    cell_type: cell
    umap: true
    normalizations: [cpm, log_scaled, vst]
    comparisons:
      b_cells: {condition: stim, test: stim, reference: ctrl, subset: {cell: B cells}}
    methods: [poisson_glmm, binomial_glmm, deseq2, edger, mast, wilcoxon, mm_vst, mm_poisson, donorwise]
    options: # the authors' settings, faults included
      binomial_glmm: {variant: paper}
      edger: {input: cpm, enough_cells: 20}
      wilcoxon: {version: 5, min_log2fc: 0.1, min_pct: 0.01, min_detection: 0}
      mm_vst: {random: [sample], variant: paper, enough_cells: 20}
      mm_poisson: {random: [sample], variant: paper, enough_cells: 20}
    calls: {padj: 0.05, log2fc: 1}
    nulls: {methods: all}
