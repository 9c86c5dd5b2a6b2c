"""Joining what a benchmark's jobs left into its tables."""

import pandas as pd

from donorwise.benchmark.scores import score_tables
from donorwise.benchmark.trial import read_trials
from donorwise.config.benchmark import Benchmark
from donorwise.files import read_table, write_table
from donorwise.layout import BenchmarkFiles


def write_benchmark_tables(files: BenchmarkFiles, benchmark: Benchmark) -> None:
    envs = list(benchmark.by_environment)
    repeats = (
        (name, repeat, [trial for env in envs for trial in read_trials(files.trial("npz", name, repeat, env))])
        for name in benchmark.scenarios
        for repeat in range(1, benchmark.n_repeats(name) + 1)
    )
    joined = {
        "cells": [
            read_table(files.trial("tsv", name, 1, envs[0])).assign(scenario=name) for name in benchmark.scenarios
        ],
        "runtime": [read_table(files.runtime(env)) for env in envs if benchmark.runtime],
    }
    tables = {name: pd.concat(parts) if parts else pd.DataFrame(columns=["method"]) for name, parts in joined.items()}
    for name, table in (score_tables(benchmark, repeats) | tables).items():
        write_table(table, files.table(name))
