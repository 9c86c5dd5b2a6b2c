"""A first config, proposed from the columns that a file has."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from donorwise.config.data import Reading
from donorwise.design.overview import confounders
from donorwise.errors import InputError, listing
from donorwise.read.counts import Counts
from donorwise.read.labels import has_level, labels, numbers
from donorwise.read.sheet import is_sheet
from donorwise.read.source import open_counts
from donorwise.schema import Level

# Column names, the likeliest first.
_DONOR = (
    "donor|patient|individual|subject|participant|^ind$|mouse|animal",
    "replicate|sample.?(id|name)?$",
    "orig.ident|batch",
)
_CELL_TYPE = ("cell.?types?$", "cell.?type|^cell$|annotation|subpop|lineage", "cluster|leiden|louvain")
_CONDITION = (
    "condition|stim|treat|disease|diagnosis|genotype|perturb",
    "group|status|tissue|type$|label|region|time|line",
)
_BATCH = ("batch|lane|pool|slide|chip",)
_NUISANCE = "sex|gender|doublet|multiplet|demux|phase|ontology|assay|source|primary"
_CONTROL = (
    r"(.*[ _-])?(ctrl|ctl|control|healthy|normal|wt|wild.?type|untreated|unstim\w*|vehicle|dmso|mock|baseline|pre"
    r"|false|no)"
)
_MOST_LEVELS, _MOST_GROUPS = 1000, 12


def starter_config(path: Path, reading: Reading, chosen: dict[str, str | None]) -> tuple[str, list[str]]:
    """The config, and what the user must check in it. `chosen` may fix `donor`, `condition`, `reference` and `by`."""
    with open_counts(path, reading.layer, reading.metadata) as counts:
        obs, library_size, organism = counts.obs, _library_column(counts), _organism(counts.genes)
    few = [str(name) for name, values in obs.items() if values.astype(str).nunique() <= min(_MOST_LEVELS, len(obs) / 2)]
    factors = {
        name: labels(obs, name, "init")
        for name in dict.fromkeys([*few, *filter(None, map(chosen.get, ("donor", "condition", "by")))])
    }
    # Of `donor_id` and `donor_sex`, the donor has more levels.
    by_levels = sorted(
        (name for name in factors if len(factors[name].categories) > 1), key=lambda name: -len(factors[name].categories)
    )
    donor = chosen["donor"] or _named(_DONOR, by_levels)
    if donor is None:
        raise InputError(
            f"No cell column looks like a donor, among {listing(obs.columns, 20)}. "
            "Name it with --donor, or add a table of labels with --metadata."
        )
    groups = {name: _replicated(factor, factors[donor]) for name, factor in factors.items() if name != donor}
    by = chosen["by"] or _named(_CELL_TYPE, [name for name in groups if name != chosen["condition"]])
    condition = chosen["condition"] or _condition({name: levels for name, levels in groups.items() if name != by})
    if len(groups.get(str(condition or by), [])) < 2:
        raise InputError(
            f"{f'{condition!r} does not have' if condition else 'No cell column has'} two groups with two donors "
            f"({donor!r}) each. Check the donor, and name the columns with --donor and --condition."
        )

    checks = [
        f"{donor!r} is taken for the donor, with {len(factors[donor].categories)} levels. "
        "It must be the biological replicate."
    ]
    lines = [f"donor: {_quoted(donor)}  # {listing(factors[donor].categories, 6)}", f"organism: {organism}"]
    if library_size:
        lines += [f"library_size: {_quoted(library_size)}  # the file holds only some of the counts"]
    if batch := _named(_BATCH, [name for name in groups if name != condition and len(factors[name].categories) > 1]):
        lines += [f"# batch: {_quoted(batch)}"]
    if sex := _named(("^sex$|gender",), [name for name in groups if name != condition and len(groups[name]) > 1]):
        lines += [f"# covariates: [{_quoted(sex)}]"]
    lines += ["# qc: {min_genes: 200, max_mito: 0.2, doublets: scrublet}", "comparisons:"]
    if condition is None:
        checks += [f"No column looks like a condition, so each level of {by!r} is tested against the rest."]
        lines += ["  markers:", f"    condition: {_quoted(by)}", "    against_rest: true"]
    else:
        factor = factors[condition]
        reference, check = _reference(factor, groups[condition], condition, chosen["reference"])
        checks += check
        for number, test in enumerate(level for level in groups[condition] if level != reference):
            name = _folder(f"{test}_vs_{reference}", f"comparison_{number + 1}")
            name += f"_{number + 1}" * any(line.casefold() == f"  {_quoted(name)}:".casefold() for line in lines)
            lines += [f"  {_quoted(name)}:", f"    condition: {_quoted(condition)}", f"    test: {_quoted(test)}"]
            lines += [f"    reference: {_quoted(reference)}{'  # CHECK' * bool(check)}"]
            lines += [f"    by: {_quoted(by)}  # one analysis for each cell type"] if by else []
        others = obs[[name for name in groups if name not in (condition, by)]]
        if found := confounders(others, np.asarray(factor != reference), len(factors[donor].categories)):
            checks += [f"{condition!r} is confounded with {listing(found)}, which therefore can't be adjusted for."]

    data = {"samples" if is_sheet(path) else "path": str(path.resolve())} | reading.model_dump(exclude_defaults=True)
    head = [
        "# Run it with `donorwise run THIS_FILE`. docs/config-reference.md lists every key.",
        *(f"# CHECK: {text}" for text in checks),
    ]
    head += [
        f"# The cell columns are {listing(obs.columns, 40)}.",
        "studies:",
        f"  {_quoted(_folder(path.name.split('.')[0], 'study'))}:",
    ]
    return "\n".join([*head, *(f"    {line}" for line in [f"data: {_quoted(data)}", *lines])]) + "\n", checks


def _quoted(value: object) -> str:
    """JSON is YAML in which text stays text."""
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def _folder(text: str, otherwise: str) -> str:
    return re.sub(r"[^\w+-]+", "_", text).strip("_+-")[:80] or otherwise


def _named(patterns: tuple[str, ...], names: list[str]) -> str | None:
    names = [name for name in names if "ontology" not in name.lower()]
    return next((name for pattern in patterns for name in names if re.search(pattern, name.lower())), None)


def _replicated(factor: pd.Categorical, donor: pd.Categorical) -> list[str]:
    """The levels that two donors have."""
    donors = pd.Series(donor).groupby(factor, observed=True).nunique()
    return list(donors.index[donors > 1])


def _condition(groups: dict[str, list[str]]) -> str | None:
    others = "|".join([_NUISANCE, *_CELL_TYPE, *_BATCH])
    names = [name for name, levels in groups.items() if 2 <= len(levels) <= _MOST_GROUPS]
    names = [name for name in names if not re.search(others, name.lower()) or re.search("line", name.lower())]
    return _named(_CONDITION, names) or next((name for name in names if _controls(groups[name])), None)


def _controls(levels: list[str]) -> list[str]:
    return [level for level in levels if re.fullmatch(_CONTROL, level.lower())]


def _reference(factor: pd.Categorical, levels: list[str], name: str, given: Level | None) -> tuple[str, list[str]]:
    if given is not None:
        return factor[has_level(factor, [given], name)][0], []
    controls = _controls(levels)
    why = "its name looks like a control's" if controls else "it sorts first, and none looks like a control"
    reference = (controls or levels)[0]
    return reference, [
        f"{reference!r} is a guess at the reference level of {name!r}, as {why}. The levels are {listing(levels)}. "
        "Every effect's sign depends on it: edit it, or give --reference."
    ]


def _library_column(counts: Counts) -> str | None:
    """A column of total counts, if the file's own genes have under half of those."""
    name = _named(("^ncount_rna$|^total_counts$|^n_counts$",), list(map(str, counts.obs)))
    if name is None or not pd.api.types.is_numeric_dtype(counts.obs[name]):
        return None
    block, totals = counts.read(counts.spans[0]), numbers(counts.obs, name, "library_size")
    is_whole = block.genes.stop == len(counts.genes) and not np.isnan(totals).any()
    return name if is_whole and block.values.sum() < totals[block.cells].sum() / 2 else None


def _organism(genes: pd.DataFrame) -> str:
    is_mouse = genes["gene"].str.startswith("ENSMUSG") | genes["symbol"].str.fullmatch(r"[A-Z][a-z]+\d*[a-z]?\d*")
    return "mouse  # a guess, from the genes' names" if is_mouse.mean() > 0.5 else "human"
