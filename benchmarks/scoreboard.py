"""Calibration and power of the default method beside edgeR, voom and DESeq2, on real cells with planted effects."""

import argparse
import hashlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scoreboard_rows import ROWS, Draw, Row, draw

from donorwise.design.units import fixed_effect_units
from donorwise.methods.registry import find_method
from donorwise.nulls.scores import null_scores, spike_scores
from donorwise.table.assemble import fit_cell_type

from harness import run_r

DRAWS = 20
PEERS = ["edger_ql", "voom", "voom_weights", "deseq2"]


def peer_pvalues(draws: list[Draw], cache: Path) -> pd.DataFrame:
    """R's p-values, indexed by draw and kind. They take most of the time, so they are kept, by their input."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, keys = Path(scratch), [(number, kind) for number in range(len(draws)) for kind in ("null", "spiked")]
        for number, kind in keys:
            units = fixed_effect_units(draws[number].design)
            counts = units.pool(getattr(draws[number], kind).total)
            np.savetxt(folder / f"{number}{kind}.counts", counts, fmt="%d")
            np.savetxt(folder / f"{number}{kind}.design", units.model_matrix(), fmt="%.10g")
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.iterdir()))).hexdigest()
        stored = cache / f"{digest[:16]}.tsv"
        if not stored.exists():
            run_r("scoreboard_peers.R", folder)
            tables = {
                key: pd.read_csv(folder / "{}{}.p".format(*key), sep="\t", skip_blank_lines=False) for key in keys
            }
            cache.mkdir(parents=True, exist_ok=True)
            pd.concat(tables).droplevel(2).to_csv(stored, sep="\t")
    return pd.read_csv(stored, sep="\t", index_col=[0, 1], keep_default_na=False, na_values=[""]).sort_index(
        kind="stable"
    )


def score_row(row: Row, data: Path, cache: Path, options: dict) -> pd.DataFrame:
    """One line for each draw and method."""
    draws = [draw(row, number, data) for number in range(DRAWS)]
    peers, method = peer_pvalues(draws, cache), find_method("donorwise")
    settings = method.options.parse({"min_detection": 0} | options)
    lines = []
    for number, one in enumerate(draws):
        null, spiked = (
            peers.loc[number, kind].assign(donorwise=fit_cell_type(sums, one.design, method, settings)["pvalue"])
            for kind, sums in (("null", one.null), ("spiked", one.spiked))
        )
        for name in spiked:
            scores = null_scores(null[name].to_numpy()) if null[name].notna().any() else {}
            lines.append(
                {"row": str(row), "method": name} | scores | spike_scores(spiked[name].to_numpy(), one.effects != 0)
            )
    return pd.DataFrame(lines)


def summarise(lines: pd.DataFrame) -> None:
    grouped = lines.groupby(["row", "method"], sort=False)
    mean, error = grouped.mean().unstack(sort=False), grouped.sem().unstack(sort=False)
    power, precision = mean["power"], mean["average_precision"]
    best = power[PEERS].max(axis=1)
    calibration = {"below_0.05": 0.05, "below_0.001": 0.001, "fdr": 0.05}
    shown = {name: mean[name]["donorwise"] for name in calibration} | {"edger_fdr": mean["fdr"]["edger_ql"]}
    shown |= {
        "power": power["donorwise"],
        "edger": power["edger_ql"],
        "best": best,
        "peer": power[PEERS].idxmax(axis=1),
    }
    shown["precision_gain"] = precision["donorwise"] - precision[PEERS].max(axis=1)
    print(pd.DataFrame(shown).round(4).to_string())
    print(mean.mean().unstack().round(4).to_string())

    for name, nominal in calibration.items():
        ours, edger = mean[name]["donorwise"], mean[name]["edger_ql"]
        by_draw = {
            method: lines[lines["method"] == method].set_index("row")[name] for method in ("donorwise", "edger_ql")
        }
        error_of_gap = (by_draw["donorwise"] - by_draw["edger_ql"]).groupby("row").sem()[ours.index]
        fails = (ours - nominal > 2 * error[name]["donorwise"]) & (ours - edger > 2 * error_of_gap)
        print(f"rows that fail on {name}:", list(ours.index[fails]))
    for limit in (0.6, 0.3):
        hard = best < limit
        gains = [
            np.exp(np.log((power["donorwise"] + 0.02) / (peer + 0.02))[hard].mean())
            for peer in (power["edger_ql"], best)
        ]
        print(f"{hard.sum()} rows with the best peer under {limit}: {gains[0]:.2f}x edgeR QL, {gains[1]:.2f}x the best")
    print(f"other rows: power {(power['donorwise'] - best)[best >= 0.6].mean():+.3f} against the best peer")
    print(f"worst gain in average precision: {shown['precision_gain'].min():+.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, help="the folder of .h5ad files")
    parser.add_argument("--rows", choices=ROWS, default="held_out")
    parser.add_argument("--options", type=yaml.safe_load, default={}, help="for donorwise: '{factors: 0}'")
    parser.add_argument("--cache", type=Path, default=Path("results/scoreboard"))
    arguments = parser.parse_args()
    rows = ROWS[arguments.rows]
    summarise(pd.concat(score_row(row, arguments.datasets, arguments.cache, arguments.options) for row in rows))
