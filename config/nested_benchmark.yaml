# "Single-cell differential expression analysis between conditions within nested settings" (Hafner et al.), rerun.
# The addresses are those of the authors' pipeline, and are unconfirmed. See docs/nested-benchmark.md.
studies:
  kang:
    data: {url: "https://raw.githubusercontent.com/LeonHafner/sc-guidelines/main/assets/kang2018.h5ad"}
    donor: Batch
    comparisons:
      interferon: {condition: Condition, test: Condition2, reference: Condition1}
  lung_atlas:
    data:
      reader: lung_atlas
      files:
        subsets: {url: "https://zenodo.org/records/14639638/files/luca.zip?download=1"}
    donor: Sample
    comparisons:
      subtypes: {condition: Condition, test: squamous_cell_lung_carcinoma, reference: lung_adenocarcinoma, by: subset}
    methods: [donorwise]
    nulls: false

benchmarks:
  nested:
    repeats: 20
    min_detection: 0.1
    methods:
      donorwise:
      deseq2:
      edger:
      dream:
      permutation:
      bootstrap:
      # With the paper's settings. The last three ignore the batch.
      dream_paper: {method: dream, options: {random: [batch]}}
      mast_paper: {method: mast_mixed, options: {input: log_counts, random: [sample, batch]}}
      permutation_paper: {method: permutation, options: {variant: paper}}
      bootstrap_paper: {method: bootstrap, options: {variant: paper}}
      ttest:
      # distinct:  # slow here, as most genes run to the last permutation
      # scvi:      # slow, and needs its extra or --use-conda
    scenarios:
      dataset:
        simulate: &dataset
          population: true # splatPop
          donors: 10
          paired: false
          cell_types: 1
          cells: 250
          cell_shape: 0
          genes: 5000
          splat: {library_location: 11, outlier_share: 0}
          donor_sd: 0
          sample_sd: 0
          planted: 0
          treated_effect: &effect {share: 0.025, location: 2.5, scale: 0.4}
          control_effect: *effect
      atlas:
        simulate: &atlas
          <<: *dataset
          batch_effects: by_donor # as in the authors' simulator
          batches:
            - {donors: 5, location: 0.05, scale: 0.1}
            - {donors: 5, location: 0.8, scale: 0.1}
            - {donors: 5, location: 1.45, scale: 0.05}
      varying_cells:
        simulate: &varying {<<: *dataset, cells: 229, cell_shape: 0.8} # a rate of 0.0035
      unbalanced_atlas:
        simulate: &unbalanced
          <<: *atlas
          batches:
            - {donors: 10, treated: 1, location: 0.05, scale: 0.1}
            - {donors: 10, treated: 9, location: 0.8, scale: 0.1}

      # Batches that truly share a shift.
      atlas_shared: {simulate: {<<: *atlas, batch_effects: shared}}
      unbalanced_shared: {simulate: {<<: *unbalanced, batch_effects: shared}}

      # 0.5% of the genes change.
      dataset_sparse:
        simulate:
          <<: *dataset
          treated_effect: &sparse {share: 0.0025, location: 2.5, scale: 0.4}
          control_effect: *sparse
      atlas_sparse: {simulate: {<<: *atlas, treated_effect: *sparse, control_effect: *sparse}}
      varying_sparse: {simulate: {<<: *varying, treated_effect: *sparse, control_effect: *sparse}}
      unbalanced_sparse: {simulate: {<<: *unbalanced, treated_effect: *sparse, control_effect: *sparse}}

      dataset_variable: {simulate: *dataset, variable_genes: 0.1}
      atlas_variable: {simulate: *atlas, variable_genes: 0.1}
      varying_variable: {simulate: *varying, variable_genes: 0.1}
      unbalanced_variable: {simulate: *unbalanced, variable_genes: 0.1}
      varying_log_cells: {simulate: *varying, log_cells: true}

      negative_control: {simulate: {<<: *atlas, treated_effect: {}, control_effect: {}}}
      kang_shuffled: {study: kang, shuffle: true, repeats: 5}
      kang_pathway:
        study: kang
        truth: {url: "https://raw.githubusercontent.com/LeonHafner/sc-guidelines/main/assets/Reactome.tsv"}
      kang_halves: {study: kang, subsets: donors, repeats: 5}
      lung_subsets: {study: lung_atlas, subsets: by}
    runtime:
      cells: [100, 1000, 10000]
      genes: [100, 1000, 10000]
