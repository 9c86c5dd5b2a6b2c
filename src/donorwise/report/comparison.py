"""One comparison's part of the page."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from donorwise.config.study import Study
from donorwise.describe.donors import donor_values, with_components
from donorwise.design.overview import CONFOUNDED
from donorwise.figures.agreement import called_genes, histograms, pairwise, upset
from donorwise.figures.cell_types import across_cell_types
from donorwise.figures.donors import sample_components
from donorwise.figures.enrichment import enrichment_dots
from donorwise.figures.heatmap import count_heatmap
from donorwise.figures.normalization import effects, groups
from donorwise.figures.nulls import calibration
from donorwise.figures.variance import variance_shares
from donorwise.figures.volcano import mean_difference, volcano
from donorwise.files import read_lines, read_table, write_table
from donorwise.layout import EFFECT_TABLES, NULL_TABLES, StudyFiles
from donorwise.methods.registry import METHODS
from donorwise.nulls.verdict import CALIBRATED, MISCALIBRATED
from donorwise.report import agreement, summary
from donorwise.report.advice import advice
from donorwise.report.explorer import listed_genes, packed
from donorwise.report.gallery import Gallery
from donorwise.report.heatmap import heatmap_counts
from donorwise.report.paragraph import question
from donorwise.sums.store import read_sums

_MOST_VOLCANOES = 24


@dataclass(frozen=True)
class ComparisonSection:
    name: str
    files: StudyFiles
    study: Study
    gallery: Gallery  # the comparison's own

    def render(self) -> dict[str, Any]:
        tables = {method: read_table(self.files.de(self.name, method)) for method in self.study.methods}
        samples, settings = read_table(self.files.design(self.name)), self.study.comparisons[self.name]
        primary = tables[self.study.methods[0]]
        ranked = summary.leading_cell_types(primary, samples)
        shown = ranked[: summary.LEADING_CELL_TYPES]
        return {
            "name": self.name,
            "settings": settings,
            "question": question(settings),
            "n_donors": samples["donor"].nunique(),
            "design": {
                row["cell_type"]: row for row in read_table(self.files.design_check(self.name)).to_dict("records")
            },
            "notes": self._notes("sums"),
            "banners": [line for line in self._notes("sums") if CONFOUNDED in line],
            "advice": advice(samples, settings),
            "methods": [self._method(method, table, ranked) for method, table in tables.items()],
            "across": len(ranked) > 1 and self.gallery.add("across_cell_types", across_cell_types(primary)),
            "ranked_terms": self.study.enrichment.ranked
            and summary.top_terms(read_table(self.files.ranked_enrichment(self.name))).to_dict("records"),
            "agreement": len(tables) > 1 and self._agreement(agreement.side_by_side(tables), primary),
            "heatmaps": settings.is_two_groups and self._heatmaps(tables, shown),
            "sketch_notes": self._notes("sketch"),
            "scales": self.study.normalizations and self._scales(samples, primary, shown),
            "variance": self.study.variance and self._variance(shown),
            "n_tested_types": len(ranked),
        } | self._donors(tables, ranked)

    @property
    def _group_names(self) -> dict[str, str]:
        return {side: self.study.comparisons[self.name].label(side) for side in ("test", "reference")}

    def _notes(self, job: str) -> list[str]:
        return read_lines(self.files.notes(f"{job}/{self.name}"))

    def _donors(self, tables: dict[str, pd.DataFrame], ranked: list[str]) -> dict[str, Any]:
        """What shows each donor: the explorer's data, and the principal components."""
        (_, primary), *others = tables.items()
        packs, components, values = {}, {}, []
        for design, sums in read_sums(self.files.sums(self.name), only=ranked):
            units, cpm = donor_values(design, sums)
            genes = primary[primary["cell_type"] == design.cell_type]
            listed, n = listed_genes(genes, len(units), 1 / len(ranked) / len(self.study.comparisons))
            own = cpm[listed.index[:n] - genes.index[0]]
            packs[design.cell_type] = packed(listed, dict(others), units, own, int(genes["pvalue"].count()))
            components[design.cell_type] = with_components(units, cpm)
            wide = pd.DataFrame(own[: summary.SAVED_GENES].round(2), columns=units["level"] + ": " + units["donor"])
            values.append(pd.concat([listed[["gene", "cell_type"]][: len(wide)].reset_index(drop=True), wide], axis=1))
        if not ranked:
            return {"packs": {}, "components": None}
        write_table(pd.concat(values), self.gallery.folder / "donor_cpm.tsv")
        figure = sample_components(pd.concat(components[name] for name in ranked[: summary.PANELS]))
        image = self.gallery.add("samples_pca", figure, pd.concat(components.values()))
        return {"packs": {name: packs[name] for name in ranked}, "components": image}

    def _method(self, method: str, table: pd.DataFrame, ranked: list[str]) -> dict[str, Any]:
        is_primary, terms = (
            method == self.study.methods[0],
            summary.top_terms(read_table(self.files.enrichment(self.name, method))),
        )
        shown = ranked[: summary.PANELS if is_primary else summary.LEADING_CELL_TYPES]
        some = _rows_of(table[table["status"] == "ok"], ranked[:_MOST_VOLCANOES] if is_primary else shown)
        few, shown_terms = _rows_of(some, ranked[: summary.LEADING_CELL_TYPES]), _rows_of(terms, shown[:4])
        return {
            "about": METHODS[method],
            "calls": summary.call_summary(table),
            "terms": terms.to_dict("records"),
            "volcano": len(some) and self.gallery.add(f"{method}_volcano", volcano(some)),
            "means": is_primary
            and len(few)
            and self.gallery.add(f"{method}_means", mean_difference(few, self.study.calls)),
            "dots": len(shown_terms) and self.gallery.add(f"{method}_enrichment", enrichment_dots(shown_terms)),
            "notes": read_lines(self.files.notes(f"fit/{self.name}/{method}")),
            "nulls": method in self.study.assessed and self._nulls(method, ranked),
        }

    def _nulls(self, method: str, ranked: list[str]) -> dict[str, Any]:
        verdict, draws, quantiles, spike_ins = (
            read_table(self.files.nulls(table, self.name, method)) for table in NULL_TABLES
        )
        rows = verdict.merge(spike_ins.drop_duplicates("cell_type"), on="cell_type", how="left").to_dict("records")
        failed = list(verdict.loc[verdict["verdict"] == MISCALIBRATED, "cell_type"])
        draws = _rows_of(draws, list(dict.fromkeys(failed + ranked))[: summary.LEADING_CELL_TYPES])
        return {
            "rows": {row["cell_type"]: row for row in rows},
            "failed": failed,
            "n_passed": (verdict["verdict"] == CALIBRATED).sum(),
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
        return {"figure": figure, "notes": self._notes("variance")}


def _rows_of(table: pd.DataFrame, cell_types: list[str]) -> pd.DataFrame:
    return pd.concat([table[table["cell_type"] == name] for name in cell_types] or [table[:0]], ignore_index=True)
