"""Where the report's figures are saved."""

import warnings
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import png_and_svg
from donorwise.files import write_table


@dataclass(frozen=True)
class Gallery:
    folder: Path

    def add(self, name: str, figure: Figure, numbers: pd.DataFrame | None = None) -> str:
        """Save the figure, with any `numbers` that no other table holds, and return an address that needs no file."""
        with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
            image, svg = png_and_svg(figure)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{name}.png").write_bytes(image)
        (self.folder / f"{name}.svg").write_bytes(svg)
        if numbers is not None:
            write_table(numbers, self.folder / f"{name}.tsv")
        return "data:image/png;base64," + b64encode(image).decode()
