"""Write the simulated study that `fit.R` fits."""

from pathlib import Path

from helpers import simulate

cells = simulate(genes=60, cells=40, seed=11)
table = cells.obs[["donor", "group"]].join(cells.to_df())
table.to_csv(Path(__file__).with_name("cells.tsv.gz"), sep="\t", compression={"method": "gzip", "mtime": 0})
