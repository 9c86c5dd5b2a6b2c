from donorwise.clustering.halves import half
from donorwise.clustering.run import cluster
from donorwise.config.stages import Clustering
from donorwise.files import read_table, write_table

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    params, like = snakemake.params, None
    if path := snakemake.input.get("like"):
        like, (counts, cells) = read_table(path), half(counts, cells, params.seed, for_testing=False)
    for name, table in cluster(counts, cells, Clustering.parse(params.clustering), params.seed, like)._asdict().items():
        if path := snakemake.output.get(name):
            write_table(table, path)
