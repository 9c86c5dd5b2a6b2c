from donorwise.workflow.record import write_record

from _job import job

with job(snakemake):
    write_record(snakemake.input, snakemake.params.config, snakemake.output[0])
