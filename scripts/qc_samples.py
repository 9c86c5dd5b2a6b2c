from donorwise.files import read_table, write_table
from donorwise.qc.summary import sample_summary
from donorwise.read.h5ad import read_obs

from _job import job

with job(snakemake):
    params = snakemake.params
    cells, obs = read_table(snakemake.input.cells), read_obs(snakemake.input.data)
    write_table(sample_summary(cells, obs, params.conditions, **params.columns), snakemake.output[0])
