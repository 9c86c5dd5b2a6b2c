"""One colour-blind-safe look for all figures."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

UP, DOWN, GREEN, GREY = "#D55E00", "#0072B2", "#009E73", "#B8BCC2"
_DPI = 130
_MOST_VECTORS = 3000  # more dots are drawn as an image, or the SVG would be slow to open

# Use as a decorator. A `$` in a label is text, not the start of a formula.
styled = mpl.rc_context(
    sns.axes_style("ticks")
    | {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "donorwise",
    }
)


def panels(n: int, width: float = 3.4, height: float = 3.0, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(n, most_columns)
    rows = -(-n // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False)))
    for unused in axes[n:]:
        unused.remove()
    return figure, axes[:n]


def panel_rows(n: int, columns: int, width: float, height: float) -> tuple[Figure, list[list[Axes]]]:
    figure, axes = panels(n * columns, width, height, columns)
    return figure, [axes[start : start + columns] for start in range(0, len(axes), columns)]


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


@styled
def png_and_svg(figure: Figure) -> tuple[bytes, bytes]:
    """The PNG has 256 colours, which takes a third of the space. The SVG's text can be edited."""
    figure.set_dpi(_DPI)
    canvas, png, svg = FigureCanvasAgg(figure), BytesIO(), BytesIO()
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    image.putpalette([255 if value > 248 else value for value in image.getpalette() or []])  # averaging greys the white
    image.save(png, "png")
    figure.set_layout_engine("none")  # it is laid out
    figure.savefig(svg, format="svg", dpi=2 * _DPI, metadata={"Date": None})
    return png.getvalue(), svg.getvalue()


def colours(n: int) -> list[tuple[float, float, float]]:
    """Colour-blind safe up to ten; beyond that, labels must do the work."""
    return sns.color_palette("colorblind" if n <= 10 else "husl", n)


def boxes(ax: Axes, quantiles: np.ndarray, positions: np.ndarray, colour: Any, width: float = 0.7) -> None:
    """Rows of `quantiles` hold the 5%, 25%, 50%, 75% and 95% points. Three artists serve any number of boxes."""
    low, lower, median, upper, high = np.asarray(quantiles, dtype=float).T
    ax.vlines(positions, low, high, [colour], linewidth=0.8)
    ax.bar(positions, upper - lower, width, lower, color=colour, linewidth=0)
    ax.hlines(median, positions - width / 2, positions + width / 2, "black", linewidth=1)
    ax.use_sticky_edges = False


def value_boxes(ax: Axes, values: pd.DataFrame, colour: Any, shift: float = 0, width: float = 0.7) -> None:
    """A box for each column."""
    boxes(ax, values.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).T, np.arange(values.shape[1]) + shift, colour, width)
    slanted_ticks(ax, values.columns)


def slanted_ticks(ax: Axes, names: Iterable[object]) -> None:
    labels = [shorten(str(name), 22) for name in names]
    ax.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")


def row_title(ax: Axes, text: object) -> None:
    ax.set_title(shorten(str(text), 34), fontsize=9, loc="left", fontweight="bold")


def dots(ax: Axes, x: Any, y: Any, colour: Any, size: float = 3, **more: Any) -> None:
    ax.plot(x, y, ".", color=colour, markersize=size, markeredgewidth=0, rasterized=len(x) > _MOST_VECTORS, **more)


def legend(ax: Axes, entries: Mapping[Any, Any], **placing: Any) -> None:
    patches = [Patch(color=colour, label=shorten(str(name), 24)) for name, colour in entries.items()]
    ax.legend(handles=patches, frameon=False, handlelength=0.8, fontsize=8, **placing)
