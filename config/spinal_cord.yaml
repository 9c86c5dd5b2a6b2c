# Case study 2 of the GLIMES paper: regions of the human spinal cord, in nine patients on sixteen slides.
# Data: Maniatis et al. 2019. The addresses are unconfirmed, and no checksums are known: see docs/glimes.md.
studies:
  spinal_cord:
    data:
      reader: spinal_cord
      files:
        counts: {url: "https://als-st.nygenome.org/compressed_data/count_matrices.zip"}
        annotations: {url: "https://als-st.nygenome.org/compressed_data/annotations.zip"}
        metadata: {url: "https://als-st.nygenome.org/compressed_data/metadata.zip"}
    donor: patient
    batch: slide
    cell_type: region
    qc:
      exclude: {patient: [109_HRAL, 99_HRAC]}
      min_counts: 101
    umap: true
    normalizations: [cpm, log_scaled, vst]
    show_genes: [PLP1]
    comparisons:
      dorsal_horn_vs_white_matter: {condition: region, test: Dors_Horn, reference: Vent_Lat_White}
    # The paper could not run mm_poisson here.
    methods: [poisson_glmm, binomial_glmm, deseq2, edger, mast, wilcoxon, mm_vst, mm_poisson, donorwise]
    options: # the authors' settings, faults included
      poisson_glmm: {random: [donor, batch]}
      binomial_glmm: {random: [donor, batch], variant: paper}
      edger: {input: cpm, enough_cells: 20}
      wilcoxon: {version: 5, min_log2fc: 0.1, min_pct: 0.01, min_detection: 0}
      mm_vst: {random: [sample], variant: paper, enough_cells: 20}
      mm_poisson: {random: [sample], variant: paper, enough_cells: 20}
    calls: {padj: 0.05, log2fc: 1}
