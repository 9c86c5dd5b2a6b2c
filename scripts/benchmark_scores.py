from donorwise.benchmark.gather import write_benchmark_tables
from donorwise.config.benchmark import Benchmark
from donorwise.layout import BenchmarkFiles

from _job import job

with job(snakemake):
    files = BenchmarkFiles(snakemake.config["outdir"], snakemake.wildcards.benchmark)
    write_benchmark_tables(files, Benchmark.parse(snakemake.params.benchmark))
