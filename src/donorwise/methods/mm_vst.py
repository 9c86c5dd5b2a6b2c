"""muscat's linear mixed model of sctransform's residuals, by REML, with a moderated residual variance."""

import numpy as np

from donorwise.design.design import Design
from donorwise.design.mixed import mixed_model
from donorwise.methods.fit import Fit
from donorwise.methods.options import MmVstOptions
from donorwise.normalize.values import Values
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF, OBSERVED_DF, REML
from donorwise.solvers.moderation import moderate
from donorwise.solvers.tails import log_p_t
from donorwise.sums.expression import linear_rows, map_expression
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: MmVstOptions) -> Fit:
    mixed = mixed_model(design, options.random)
    model = LinearMixedModel(mixed.fixed, mixed.nested, mixed.crossed, len(design.cell_row))
    rule = EXPECTED_DF if options.is_small_sample else OBSERVED_DF

    def fit_block(values: Values) -> np.ndarray:
        own = model.fit(*linear_rows(values, design), criterion=REML, df_rule=rule)
        return np.stack(
            [own.coefficients[:, -1], own.unscaled, own.scale, own.residual_df, own.df, values.mean(axis=1)]
        )

    effect, unscaled, scale, residual_df, df, level = map_expression(fit_block, sums, design, "vst")
    moderated, prior_df = moderate(scale, residual_df, level)
    se = np.sqrt(unscaled * moderated)
    if options.variant == "paper":  # the residual variance counts twice, and the cells give the degrees of freedom
        se, df = se * np.sqrt(scale), residual_df + prior_df
    return Fit(effect, se, effect / se, df, log_p_t(effect / se, df))
