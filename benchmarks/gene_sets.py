"""Ranked enrichment on the scoreboard's real cells: false sets in random groups, and a planted set's recovery.

Usage: python benchmarks/gene_sets.py DATA [held_out | validation | tuning]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scoreboard_rows import CELLS, ROWS, Draw, Row, draw

from donorwise.config.study import Enrichment
from donorwise.enrichment.gmt import read_gmt
from donorwise.enrichment.ranked import ranked_enrichment
from donorwise.enrichment.terms import SIGNIFICANT, each_tested
from donorwise.methods.registry import find_method
from donorwise.paths import HUMAN_GO_BP
from donorwise.solvers.adjust import benjamini_hochberg
from donorwise.sums.sums import Sums
from donorwise.table.assemble import result_table

DRAWS, LOG2FC, PLANTED_SIZE = 10, 0.75, range(30, 101)
SETS, SETTINGS, METHOD = read_gmt(HUMAN_GO_BP), Enrichment(), find_method("donorwise")


def significant(one: Draw, sums: Sums) -> dict[str, set[str]]:
    options = METHOD.options.parse({"min_detection": 0})
    table = result_table([(one.design, sums)], one.genes.assign(removed=""), METHOD, options)
    tested = list(each_tested(table, {"go": SETS}, SETTINGS.min_size, SETTINGS.max_size))
    found = ranked_enrichment(tested, [(one.design, sums)], 0)
    return {
        name: set(found["term"][benjamini_hochberg(found[column].to_numpy()) < SIGNIFICANT])
        for name, column in {"plain GSEA": "pvalue_genes", "with donors": "pvalue"}.items()
    }


def score(row: Row, number: int, folder: Path) -> list[dict]:
    planted = []

    def half_of_a_set(genes: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        present = set(genes["symbol"])
        fitting = [term for term, own in SETS.items() if len(present.intersection(own.genes)) in PLANTED_SIZE]
        planted.append(rng.choice(fitting))
        members = rng.permutation(np.flatnonzero(genes["symbol"].isin(SETS[planted[0]].genes)))
        return LOG2FC * np.isin(np.arange(len(genes)), members[::2])

    one = draw(row, number, folder, half_of_a_set)
    null, spiked = significant(one, one.null), significant(one, one.spiked)
    return [
        {"row": str(row), "test": name, "any false set": bool(null[name]), "false sets": len(null[name])}
        | {"planted set found": planted[0] in spiked[name]}
        for name in null
    ]


if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), ROWS[sys.argv[2] if sys.argv[2:] else "held_out"]
    rows = [row for row in rows if row.case in ("plain", "uneven cells") and CELLS[row.cells].file != "tal1"]  # mice
    scores = pd.DataFrame([line for row in rows for number in range(DRAWS) for line in score(row, number, folder)])
    print(scores.groupby(["row", "test"]).mean().unstack().round(2).to_string())
    print(scores.drop(columns="row").groupby("test").mean().round(3).to_string())
