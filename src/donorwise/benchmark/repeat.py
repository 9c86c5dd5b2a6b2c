"""One repeat of a scenario."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from donorwise.benchmark.parts import Part, simulated_parts, varied
from donorwise.benchmark.structure import cell_structure
from donorwise.benchmark.trial import Trial, trials
from donorwise.config.benchmark import Entry, Scenario


def run_repeat(
    scenario: Scenario,
    real_parts: Iterable[Part],
    entries: Mapping[str, Entry],
    min_detection: float,
    seed: int,
    repeat: int,
) -> tuple[list[Trial], pd.DataFrame]:
    """Its trials and, for the first repeat, the structure of its cells. `real_parts` serves a scenario on a study."""
    rng = np.random.default_rng([seed, repeat])
    own_seed, cells = int(rng.integers(2**31)), pd.DataFrame(columns=["donor"])
    found: list[Trial] = []
    for whole in simulated_parts(scenario, own_seed) if scenario.simulate else real_parts:
        for part in varied(whole, scenario, rng):
            if repeat == 1 and not found:
                cells = cell_structure(part, np.random.default_rng(own_seed))
            found += trials(part, entries, scenario, min_detection, own_seed)
    return found, cells
