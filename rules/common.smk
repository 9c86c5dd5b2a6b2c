"""The config, and what all rules share. Every job parses this file, so it imports nothing heavy."""

import os
import re
import shlex
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlparse

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent
if (ROOT / "src").is_dir():  # a checkout needs no install; its code wins over any, in scripts too
    sys.path.insert(0, str(ROOT / "src"))
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")])))

from snakemake.settings.types import DeploymentMethod

from donorwise.config.analysis import Columns
from donorwise.config.file import read_config
from donorwise.config.study import CURRENT_GO, SHIPPED_GO
from donorwise.config.whole import Config
from donorwise.errors import INPUT_ERROR_EXIT, InputError
from donorwise.layout import (
    BENCHMARK_TABLES,
    CLUSTER_TABLES,
    EFFECT_TABLES,
    NORMALIZATION_TABLES,
    NULL_TABLES,
    BenchmarkFiles,
    StudyFiles,
)
from donorwise.normalize.names import FITTED
from donorwise.methods.registry import METHODS
from donorwise.read.formats import STREAMED, TABLES, files_read, format_of, suffix_of
from donorwise.read.sheet import in_jobs, is_sheet, read_sheet
from donorwise.workflow.fingerprint import fingerprint

# Snakemake puts the interpreter's path into shell commands unquoted.
if Path(sys.executable).exists():
    sys.executable = shlex.quote(sys.executable)


def stop(message):
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(INPUT_ERROR_EXIT)


def has_work(given):
    return "studies" in given or bool(given.get("benchmarks"))


def load_config():
    """The demo is loaded only when no study is given: Snakemake would merge it into the user's config."""
    sources = [Path(path) for path in workflow.configfiles]
    try:
        with_work = [path for path in sources if has_work(read_config(path))]
        if has_work(config):
            found = Config.parse(config, folder=with_work[-1].parent if with_work else Path())
        else:
            found = Config.parse(read_config(ROOT / "config" / "config.yaml") | config)
        if DeploymentMethod.CONDA not in workflow.deployment_settings.deployment_method:
            for name in found.methods:
                METHODS[name].require()
        return found
    except InputError as error:
        stop(error)


def environment(name):
    return str(ROOT / "envs" / f"{name}.yaml")


CONFIG = load_config()
config["outdir"] = CONFIG.outdir
FILES = StudyFiles(CONFIG.outdir)
ENVIRONMENT = environment("donorwise")
MOST_CORES = min(workflow.resource_settings.cores or 16, 16)


wildcard_constraints:
    study="|".join(map(re.escape, CONFIG.studies)) or "(?!)",
    benchmark="|".join(map(re.escape, CONFIG.benchmarks)) or "(?!)",
    part=r"\d+",
    suffix=r"[.\w]+",
    scenario="[^/]+",
    repeat=r"\d+",
    comparison="[^/]+",
    file=r"\w+",
    method="|".join(METHODS),
    normalization="|".join(FITTED),


def files_of(name):
    return StudyFiles(CONFIG.outdir, name)


def study(wildcards):
    return CONFIG.studies[wildcards.study]


def setting(*keys):
    """One part of the study's config as a rule's parameter, so that a change elsewhere reruns nothing."""

    def look_up(wildcards):
        value = study(wildcards).model_dump()
        for key in keys:
            value = value[key.format(**wildcards) if "{" in key else key]
        return value

    return look_up


def columns(*names):
    return lambda wildcards: study(wildcards).model_dump(include=set(names or Columns.model_fields))


def options(wildcards):
    return METHODS[wildcards.method].options.parse(study(wildcards).options.get(wildcards.method, {}))


def method_options(wildcards):
    return options(wildcards).model_dump(exclude_defaults=True)


def method_sums(wildcards):
    files = files_of(wildcards.study)
    return (files.cells if options(wildcards).reads else files.sums)(wildcards.comparison)


def method_normalization(wildcards):
    name = options(wildcards).reads
    return files_of(wildcards.study).fitted(name) if name in FITTED else []


def method_environment(wildcards):
    return environment(METHODS[wildcards.method].environment)


def data_file(wildcards):
    data, files = study(wildcards).data, files_of(wildcards.study)
    if data.url:
        return files.downloaded(suffix_of(urlparse(data.url).path) + ".gz" * urlparse(data.url).path.endswith(".gz"))
    return data.path or data.samples or (files.converted if data.reader else files.simulated)


@cache
def files_to_prepare(name):
    """For each job, the files that can't be read in blocks as they are."""
    path = Path(data_file(SimpleNamespace(study=name)))
    try:
        if CONFIG.studies[name].data.samples or is_sheet(path):
            return [list(map(str, some)) for some in in_jobs(read_sheet(path).files)]
    except InputError as error:
        stop(f"{name}: {error}")
    return [] if format_of(path) in STREAMED else [[str(path)]]


def metadata_files(wildcards):
    return [table.path for table in study(wildcards).data.metadata]


def counts_input(wildcards):
    parts = range(len(files_to_prepare(wildcards.study)))
    prepared = [files_of(wildcards.study).prepared(part) for part in parts]
    return {"data": data_file(wildcards), "prepared": prepared, "metadata": metadata_files(wildcards)}


def reading(wildcards):
    return study(wildcards).data.model_dump(include={"layer", "metadata"})


def cluster_labels(wildcards, *columns):
    """The table of clusters, if any of the cell `columns` is in it."""
    return files_of(wildcards.study).clustering("labels") if study(wildcards).needs_clusters(*columns) else []


def gmt_files(wildcards):
    return [path for path in study(wildcards).enrichment.gene_sets or [] if path not in (SHIPPED_GO, CURRENT_GO)]


def stamps(*paths):
    """Snakemake misses a file that is replaced by an older one, as `mv` and `cp -p` do, and changes inside a folder."""
    files = [file for path in filter(None, paths) for file in files_read(Path(path))]
    return sha256(str([(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, files)]).encode()).hexdigest()[:12]


# Resources follow the input's size, and a job that is tried again gets as much once more.
def memory(base_mb, per_input_mb=0, most_mb=64_000):
    return lambda wildcards, input, attempt: int(attempt * min(base_mb + per_input_mb * input.size_mb, most_mb))


def cores(most=8, mb_each=2):
    """Half of a machine's at most, which leaves room for a second job."""

    def threads(wildcards, input, attempt):
        size_mb = sum(os.path.getsize(path) for path in input if os.path.exists(path)) / 2**20  # a dry run has none
        return min(max(MOST_CORES // 2, 1), most, attempt + int(size_mb / mb_each))

    return threads


def minutes(base, per_input_mb=0.02):
    return lambda wildcards, input, attempt: int(attempt * (base + per_input_mb * input.size_mb))
