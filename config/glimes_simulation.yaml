# The simulations of the GLIMES paper: its grid of donor and DE effects, and its four designs. See docs/glimes.md.
benchmarks:
  glimes_simulation:
    repeats: 20
    min_detection: 0.05
    methods:
      donorwise:
      poisson_glmm:
      # With the authors' settings. Their pseudobulk tests also ignore the pairing; these don't.
      poisson_paper: {method: poisson_glmm, options: {random: [donor]}}
      binomial_paper: {method: binomial_glmm, options: {random: [donor], variant: paper}}
      deseq2:
      edger_paper: {method: edger, options: {input: cpm}}
      mast:
      wilcoxon:
      mm_vst_paper: {method: mm_vst, options: {random: [sample], variant: paper}}
      mm_poisson_paper: {method: mm_poisson, options: {random: [sample], variant: paper}}
    scenarios:
      donor 0.5 DE 0.5:
        simulate: &splatter
          donors: 3
          shared_libraries: true
          cell_types: 1
          cells: 150
          cell_shape: 0
          genes: 1000
          splat: {library_location: 11}
          donor_sd: 0
          sample_sd: 0
          planted: 0
          donor_effect: {location: 0.5, scale: 0.1}
          treated_effect: {share: 0.1, location: 0.5, scale: 0.5}
      donor 0.5 DE 1:
        simulate: &strong
          <<: *splatter
          treated_effect: {share: 0.1, location: 1, scale: 1}
      donor 1 DE 0.5: {simulate: {<<: *splatter, donor_effect: {location: 1, scale: 0.1}}}
      donor 1 DE 1: {simulate: {<<: *strong, donor_effect: {location: 1, scale: 0.1}}}

      # The paper draws these designs, but does not simulate them: the sizes are ours.
      one sample - groups inside: {simulate: &six {<<: *strong, donors: 6, cells: 75}}
      one sample - groups apart: {simulate: {<<: *six, paired: false, cells: 150}}
      two samples - groups inside:
        simulate: {<<: *six, libraries: 2, cells: 38, library_effect: &library {location: 0.2, scale: 0.1}}
        batch: sample
      two samples - groups apart: {simulate: {<<: *six, shared_libraries: false, library_effect: *library}}
