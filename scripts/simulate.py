from donorwise.config.data import Simulation
from donorwise.files import atomic
from donorwise.simulate.study import simulate_study

from _job import job

with job(snakemake), atomic(snakemake.output[0]) as scratch:
    simulate_study(Simulation.parse(snakemake.params.simulation), snakemake.params.seed).write_h5ad(scratch)
