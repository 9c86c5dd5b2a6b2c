"""The sequential ANOVA of the GLIMES paper, and a mixed model in which the order of the terms does not matter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from donorwise.design.design import Design
from donorwise.design.mixed import arrange
from donorwise.normalize.fitted import Fitted
from donorwise.normalize.values import Values
from donorwise.notes import note
from donorwise.solvers.algebra import centre_within, codes, independent_columns, is_nested, n_levels
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.sums.expression import each_variant, linear_rows, map_expression, sample_rows, total_by
from donorwise.sums.sums import Sums

TOP_GENES = 500
_LOGGED = {"counts": "log_counts", "cpm": "log_cpm"}  # as in the paper, for their skew


def partition(sums: Sums, design: Design, variants: Mapping[str, Fitted | None]) -> pd.DataFrame:
    """One row for each variant and gene; the index is the gene's place in `sums`."""
    tables = []
    for name, covered, own in each_variant(sums, variants):
        read = _LOGGED.get(name, name)
        table = pd.concat([anova(own, design, read), mixed_shares(own, design, read).add_prefix("mixed_")], axis=1)
        tables.append(table.set_axis(covered).assign(normalization=name))
    table = pd.concat(tables)
    # The paper's view: of the genes that all variants have, those that donor and group explain best.
    in_all = table.groupby(level=0)["share_residual"].transform("size") == len(tables)
    rank = table["share_residual"].where(in_all).groupby(table["normalization"].to_numpy()).rank(method="first")
    return table.assign(is_top=(rank <= TOP_GENES).to_numpy())[["normalization", *tables[0].columns[:-1], "is_top"]]


def anova(sums: Sums, design: Design, name: str) -> pd.DataFrame:
    """Sums of squares, and their shares, of the donor, then the group. Unpaired, the donor leaves the group none."""
    donor, cells = codes(design.donor), design.cells
    donor_cells = np.bincount(donor, cells)
    group = design.is_test - (np.bincount(donor, cells * design.is_test) / donor_cells)[donor]

    def squares(values: Values) -> np.ndarray:
        means, _, within = sample_rows(values, design)
        centred = means - (means @ cells / cells.sum())[:, None]
        of_donor = total_by(centred * cells, donor, len(donor_cells)) ** 2 @ (1 / donor_cells)
        of_group = (centred @ (cells * group)) ** 2 / max(cells @ group**2, 1e-9)
        return np.stack([of_donor, of_group, np.maximum(within + centred**2 @ cells - of_donor - of_group, 0)])

    table = pd.DataFrame(map_expression(squares, sums, design, name).T, columns=["donor", "group", "residual"])
    return pd.concat([table.add_prefix("ss_"), table.div(table.sum(axis=1), axis=0).add_prefix("share_")], axis=1)


def mixed_shares(sums: Sums, design: Design, name: str) -> pd.DataFrame:
    """As variancePartition has it: each factor is a random term, by maximum likelihood; a number is a fixed one."""
    factors, numbers = _terms(design)
    nested, crossed = arrange(list(factors.values()))
    fixed = np.column_stack([np.ones(len(design.rows)), *numbers.values()])
    model = LinearMixedModel(fixed, nested, crossed, len(design.cell_row))
    place = [next(i for i, term in enumerate(model.terms) if term is factor) for factor in factors.values()]

    def variances(values: Values) -> np.ndarray:
        fit = model.fit(*linear_rows(values, design))
        residual = fit.rss / model.n_obs
        # Numbers are standardised over the cells, so a slope's square is the variance that it explains.
        return np.vstack([fit.ratios.T[place] * residual, fit.coefficients.T[1:] ** 2, residual])

    table = pd.DataFrame(map_expression(variances, sums, design, name).T, columns=[*factors, *numbers, "residual"])
    return table.div(table.sum(axis=1), axis=0)


def _terms(design: Design) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    rows = design.rows
    factors = {"donor": codes(design.donor)[rows], "group": codes(design.is_test)[rows]}
    numbers: dict[str, np.ndarray] = {}
    others = {"batch": codes(design.batch)[rows, None]} if design.batch_column else {}
    others |= {
        f"covariate_{name}": design.row_covariates[:, design.covariate_names == name]
        for name in dict.fromkeys(design.covariate_names)
    }
    for name, columns in others.items():
        factor = codes(*columns.round(9).T)
        if name == "batch" or np.isin(columns, (0, 1)).all():
            if n_levels(factor) > 1 and not any(
                is_nested(factor, t) and is_nested(t, factor) for t in factors.values()
            ):
                factors[name] = factor
                continue
        elif independent_columns(centre_within(np.column_stack([*numbers.values(), columns]), 0 * rows))[-1]:
            numbers[name] = columns[:, 0]
            continue
        note(f"{name.removeprefix('covariate_')!r} is constant or repeats another term, and gets no share.")
    return factors, numbers
