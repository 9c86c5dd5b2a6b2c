from donorwise.config.simulation import Simulation
from donorwise.simulate.study import write_study

from _job import job

with job(snakemake):
    write_study(Simulation.parse(snakemake.params.simulation), snakemake.params.seed, snakemake.output[0])
