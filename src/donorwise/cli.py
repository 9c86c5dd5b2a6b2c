"""The `donorwise` command. Each subcommand imports what it needs, so that `--help` is instant."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from donorwise.errors import INPUT_ERROR_EXIT, InputError

_layer = click.option("--layer", metavar="NAME", help="The matrix of raw counts; by default it is looked for.")
_metadata = click.option("--metadata", multiple=True, metavar="TABLE", help="Cell or donor labels to join; repeatable.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(INPUT_ERROR_EXIT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="donorwise")
def main() -> None:
    """Differential expression for multi-donor single-cell data."""


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--outdir", metavar="DIR", help="Overrides the config's `outdir`.")
@click.option("--cores", metavar="N", help="The cores to use; by default all, or the profile's.")
@click.argument("snakemake_flags", nargs=-1, type=click.UNPROCESSED)
def run(config: Path, outdir: str | None, cores: str | None, snakemake_flags: tuple[str, ...]) -> None:
    """Run the whole workflow on the studies in CONFIG. Other flags, such as -n, go to Snakemake."""
    from donorwise.workflow.launch import launch

    code, reports = launch(config, outdir, cores, snakemake_flags)
    for report in reports:
        click.echo(f"Report: {report}")
    sys.exit(code)


@main.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--donor", metavar="COLUMN", help="The donor, instead of the one proposed.")
@click.option("--condition", metavar="COLUMN", help="Likewise, the column that holds the groups.")
@click.option("--reference", metavar="LEVEL", help="Likewise, its reference level.")
@click.option("--by", metavar="COLUMN", help="Likewise, the cell type.")
@_layer
@_metadata
def init(data: Path, layer: str | None, metadata: tuple[str, ...], **chosen: str | None) -> None:
    """Print a config for DATA, proposed from its cell columns: donorwise init cells.h5ad > my.yaml"""
    from donorwise.config.data import Reading
    from donorwise.starter import starter_config

    config, checks = starter_config(data.expanduser(), Reading.parse({"layer": layer, "metadata": metadata}), chosen)
    click.echo(config.encode(), nl=False)
    for text in checks:
        click.echo(f"Check: {text}", err=True)


@main.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--condition", required=True, metavar="COLUMN", help="The cell column that holds the groups.")
@click.option("--test", multiple=True, metavar="LEVEL", help="The test group; repeat to pool levels.")
@click.option("--reference", multiple=True, metavar="LEVEL", help="The reference group; repeat to pool levels.")
@click.option("--donor", required=True, metavar="COLUMN", help="The cell column that holds the donor.")
@click.option("--by", metavar="COLUMN", help="One analysis for each level, such as each cell type.")
@click.option("--batch", metavar="COLUMN", help="A batch, nested in or crossed with the donor.")
@click.option("--sample", metavar="COLUMN", help="The library, where a donor has several in a group.")
@click.option("--covariate", "covariates", multiple=True, metavar="COLUMN", help="Adjust for this; repeatable.")
@click.option("--continuous", is_flag=True, help="The condition is a number: test its slope.")
@click.option("--any-difference", is_flag=True, help="Test whether any two levels differ.")
@click.option("--against-rest", is_flag=True, help="Test each level against all others.")
@click.option("--interaction", nargs=3, metavar="COLUMN TEST REFERENCE", help="Test whether the effect differs.")
@_layer
@_metadata
@click.option("--library-size", metavar="COLUMN", help="Total counts, for a file that holds only some genes.")
@click.option("--integrate-by", metavar="COLUMN", help="For input=integrated; by default the batch or the donor.")
@click.option("--subset", multiple=True, metavar="COLUMN=LEVEL", help="Keep only these cells; repeatable.")
@click.option("--call", "calls", multiple=True, metavar="KEY=VALUE", help="A threshold for is_de: log2fc=1.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--method", metavar="NAME", help="The method; see docs/methods.md.")
@click.option("--option", "options", multiple=True, metavar="KEY=VALUE", help="For the method: random=donor,sample.")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The TSV to write."
)
def de(
    data: Path, output: Path, subset: tuple[str, ...], calls: tuple[str, ...], options: tuple[str, ...], **given: Any
) -> None:
    """Run one comparison with one method on DATA: a file of counts, or a sample sheet."""
    from donorwise.methods.registry import DEFAULT_METHODS, find_method

    method = find_method(given.pop("method") or DEFAULT_METHODS[0])
    settings: dict[str, Any] = {key: _option_value(value) for key, value in _pairs("--option", options)}
    method.options.parse(settings, f"options of {method.name}")  # so that none can pass for an argument of `de`
    levels: dict[str, list[str]] = {}
    for column, level in _pairs("--subset", subset):
        levels.setdefault(column, []).append(level)
    given["interaction"] = given["interaction"] and dict(
        zip(("column", "test", "reference"), given["interaction"], strict=True)
    )
    if output.exists() and any(
        path.exists() and output.samefile(path) for path in (data, *map(Path, given["metadata"]))
    ):
        raise InputError("The output would overwrite the data. Choose another name for -o.")

    from donorwise import api
    from donorwise.files import write_table

    thresholds: dict[str, Any] = dict(_pairs("--call", calls))
    with _logging_to_terminal():
        table = api.de(data, subset=levels, calls=thresholds, method=method.name, **given, **settings)
    try:
        write_table(table, output)
    except OSError as error:
        raise InputError(f"Can't write {output}: {error.strerror}. Choose another place for -o.") from None
    n_tested = (table["status"] == "ok").sum()
    click.echo(f"{method.name} calls {table['is_de'].sum():,} of {n_tested:,} tests. Table: {output}", err=True)


@contextmanager
def _logging_to_terminal() -> Iterator[None]:
    logger, handler = logging.getLogger("donorwise"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _pairs(flag: str, texts: tuple[str, ...]) -> list[tuple[str, str]]:
    if wrong := [text for text in texts if "=" not in text]:
        raise InputError(f"{flag} takes NAME=VALUE, but got {wrong[0]!r}.")
    return [(name.strip(), value.strip()) for name, _, value in (text.partition("=") for text in texts)]


def _option_value(text: str) -> str | list[str]:
    """`a,b` and `[a, b]` are lists. The schema turns text into numbers and booleans."""
    items = [item.strip(" '\"") for item in text.strip("[]").split(",")]
    return items if len(items) > 1 else items[0]
