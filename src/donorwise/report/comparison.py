"""One comparison's part of the page."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from donorwise.config.study import Study
from donorwise.figures.agreement import called_genes, histograms, pairwise, upset
from donorwise.figures.enrichment import enrichment_dots
from donorwise.figures.heatmap import count_heatmap
from donorwise.figures.normalization import effects, groups
from donorwise.figures.nulls import calibration
from donorwise.figures.variance import variance_shares
from donorwise.figures.volcano import mean_difference, volcano
from donorwise.files import read_lines, read_table
from donorwise.layout import EFFECT_TABLES, NULL_TABLES, StudyFiles
from donorwise.methods.registry import METHODS
from donorwise.report import agreement, summary
from donorwise.report.gallery import Gallery
from donorwise.report.heatmap import heatmap_counts
from donorwise.sums.store import read_sums


@dataclass(frozen=True)
class ComparisonSection:
    name: str
    files: StudyFiles
    study: Study
    gallery: Gallery  # the comparison's own

    def render(self) -> dict[str, Any]:
        tables = {method: read_table(self.files.de(self.name, method)) for method in self.study.methods}
        samples = read_table(self.files.design(self.name))
        primary = tables[self.study.methods[0]]
        shown = summary.leading_cell_types(primary, samples)
        return {
            "name": self.name,
            "settings": self.study.comparisons[self.name],
            "design": summary.design_summary(samples),
            "notes": read_lines(self.files.notes(f"sums/{self.name}")),
            "methods": [self._method(method, table) for method, table in tables.items()],
            "agreement": len(tables) > 1 and self._agreement(agreement.side_by_side(tables), primary),
            "heatmaps": self._heatmaps(tables, shown),
            "scales": self.study.normalizations and self._scales(samples, primary, shown),
            "variance": self.study.variance and self._variance(shown),
            "is_cut": len(shown) < samples["cell_type"].nunique(),
        }

    @property
    def _group_names(self) -> dict[str, str]:
        return {side: self.study.comparisons[self.name].label(side) for side in ("test", "reference")}

    def _method(self, method: str, table: pd.DataFrame) -> dict[str, Any]:
        genes, terms = summary.top_genes(table), summary.top_terms(read_table(self.files.enrichment(self.name, method)))
        is_primary = method == self.study.methods[0]
        return {
            "about": METHODS[method],
            "calls": summary.call_summary(table),
            "genes": genes.to_dict("records"),
            "terms": terms.to_dict("records"),
            "volcano": len(genes) and self.gallery.add(f"{method}_volcano", volcano(table)),
            "means": is_primary
            and len(genes)
            and self.gallery.add(f"{method}_means", mean_difference(table, self.study.calls)),
            "dots": len(terms) and self.gallery.add(f"{method}_enrichment", enrichment_dots(terms)),
            "notes": read_lines(self.files.notes(f"fit/{self.name}/{method}")),
            "nulls": method in self.study.assessed and self._nulls(method),
        }

    def _nulls(self, method: str) -> dict[str, Any]:
        verdict, draws, quantiles, spike_ins = (
            read_table(self.files.nulls(table, self.name, method)) for table in NULL_TABLES
        )
        rows = verdict.merge(spike_ins.drop_duplicates("cell_type"), on="cell_type", how="left").to_dict("records")
        return {
            "rows": {row["cell_type"]: row for row in rows},
            "figure": len(draws)
            and self.gallery.add(f"{method}_calibration", calibration(draws, quantiles, spike_ins)),
        }

    def _agreement(self, results: pd.DataFrame, primary: pd.DataFrame) -> dict[str, str]:
        sets, pairs = agreement.intersections(results), agreement.pairs(results)
        counts, called = agreement.pvalue_histograms(results), agreement.called_genes(results, primary)
        return {
            "upset": self.gallery.add("methods_upset", upset(agreement.tallies(results), sets), sets),
            "pairwise": self.gallery.add("methods_pairwise", pairwise(results, pairs), pairs),
            "pvalues": self.gallery.add("methods_pvalues", histograms(counts), counts),
            "called": self.gallery.add("methods_called", called_genes(called), called),
        }

    def _heatmaps(self, tables: dict[str, pd.DataFrame], shown: list[str]) -> list[str]:
        images = {}
        for design, sums in read_sums(self.files.sketch(self.name), only=shown):
            if len(counts := heatmap_counts(tables, design, sums)):
                place, figure = (
                    shown.index(design.cell_type),
                    count_heatmap(counts, design.cell_type, self._group_names),
                )
                numbers = counts.set_axis([f"{group}: {donor}" for group, donor in counts], axis=1).reset_index()
                images[place] = self.gallery.add(f"heatmap_{place + 1}", figure, numbers)
        return [images[place] for place in sorted(images)]

    def _scales(self, samples: pd.DataFrame, primary: pd.DataFrame, shown: list[str]) -> dict[str, Any] | None:
        genes, sizes = (read_table(self.files.effects(table, self.name)) for table in EFFECT_TABLES)
        if not len(some := _rows_of(genes, shown)):
            return None
        return {
            "rows": summary.scale_summary(genes, samples, self.study.calls.padj),
            "groups": self.gallery.add("groups", groups(samples, _rows_of(sizes, shown), primary, self._group_names)),
            "effects": self.gallery.add("normalization_effects", effects(some)),
        }

    def _variance(self, shown: list[str]) -> dict[str, Any] | None:
        table = _rows_of(read_table(self.files.variance(self.name)), shown)
        if not len(table) or not table["is_top"].any():
            return None
        figure = self.gallery.add("variance", variance_shares(table))
        return {"figure": figure, "notes": read_lines(self.files.notes(f"variance/{self.name}"))}


def _rows_of(table: pd.DataFrame, cell_types: list[str]) -> pd.DataFrame:
    return pd.concat([table[table["cell_type"] == name] for name in cell_types] or [table[:0]], ignore_index=True)
