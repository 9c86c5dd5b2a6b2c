"""The normalisations by name, for a config that imports no numpy."""

from typing import Literal

Normalization = Literal["counts", "log_counts", "cpm", "log_cpm", "lognorm", "log_scaled", "vst", "integrated"]
FITTED = ("vst", "integrated")  # on the whole study
