"""The schema that validates every way in. Nothing here imports numpy: each Snakemake job parses it."""
