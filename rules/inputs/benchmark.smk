"""One job for each data set runs all methods that share an environment."""

BENCH = BenchmarkFiles(CONFIG.outdir)


def bench(wildcards):
    return CONFIG.benchmarks[wildcards.benchmark]


def bench_files(wildcards):
    return BenchmarkFiles(CONFIG.outdir, wildcards.benchmark)


def scenario(wildcards):
    return bench(wildcards).scenarios[wildcards.scenario]


def entries(wildcards):
    return {name: entry.model_dump() for name, entry in bench(wildcards).by_environment[wildcards.env].items()}


def entries_code(script):
    return lambda wildcards: fingerprint(script, *(METHODS[own["method"]].file for own in entries(wildcards).values()))


def scenario_inputs(wildcards):
    own = scenario(wildcards)
    if own.simulate:
        return {"like": own.simulate.like or []}
    names = SimpleNamespace(study=own.study)
    comparison = scenario_comparison(own)
    return counts_input(names) | {
        "cells": files_of(own.study).qc_cells,
        "clusters": cluster_labels(names, *comparison.columns),
        "truth": own.truth.path or bench_files(wildcards).truth(wildcards.scenario) if own.truth else [],
    }


def scenario_comparison(own):
    comparisons = CONFIG.studies[own.study].comparisons
    return comparisons[own.comparison or next(iter(comparisons))]


def from_study(look_up):
    return lambda wildcards: scenario(wildcards).study and look_up(SimpleNamespace(study=scenario(wildcards).study))


def trial_jobs(wildcards):
    own = bench(wildcards)
    return [(name, repeat + 1) for name in own.scenarios for repeat in range(own.n_repeats(name))]


def benchmark_inputs(wildcards):
    files, own = bench_files(wildcards), bench(wildcards)
    trials = [files.trial("npz", *job, env) for job in trial_jobs(wildcards) for env in own.by_environment]
    return trials + [files.runtime(env) for env in own.by_environment if own.runtime]
