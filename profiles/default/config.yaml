# Snakemake applies this to every run, beside any other profile.
rerun-incomplete: true # the same command finishes a killed run
