from donorwise.read.convert import convert

from _job import job

with job(snakemake):
    convert(snakemake.params.reader, dict(snakemake.input.items()), snakemake.output.data)
