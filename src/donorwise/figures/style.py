"""One colour-blind-safe look for all figures."""

from io import BytesIO

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

UP, DOWN, GREEN, GREY = "#D55E00", "#0072B2", "#009E73", "#B8BCC2"

# Use as a decorator. A `$` in a label is text, not the start of a formula.
styled = mpl.rc_context(
    sns.axes_style("ticks")
    | {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "text.parse_math": False}
)


def panels(n: int, width: float = 3.4, height: float = 3.0, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(n, most_columns)
    rows = -(-n // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False)))
    for unused in axes[n:]:
        unused.remove()
    return figure, axes[:n]


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


@styled
def png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return buffer.getvalue()
