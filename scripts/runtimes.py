import logging

from donorwise.benchmark.runtime import runtimes
from donorwise.config.benchmark import Entry, Runtime
from donorwise.files import write_table

from _job import job

logging.disable(logging.WARNING)
with job(snakemake):
    params, entries = snakemake.params, {name: Entry.parse(own) for name, own in snakemake.params.entries.items()}
    write_table(
        runtimes(Runtime.parse(params.runtime), entries, params.min_detection, params.seed), snakemake.output[0]
    )
