from donorwise.config.benchmark import Benchmark
from donorwise.layout import BenchmarkFiles
from donorwise.report.benchmark import write_benchmark_report

from _job import job

with job(snakemake):
    files = BenchmarkFiles(snakemake.config["outdir"], snakemake.wildcards.benchmark)
    write_benchmark_report(files, Benchmark.parse(snakemake.params.benchmark), snakemake.params.seed)
