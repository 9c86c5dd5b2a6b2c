from pathlib import Path

from donorwise.read.download import download

from _job import job

with job(snakemake):
    download(snakemake.params.url, Path(snakemake.output[0]), snakemake.params.sha256)
