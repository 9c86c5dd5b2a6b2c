"""Where the report's figures are saved."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import png
from donorwise.files import write_table


@dataclass(frozen=True)
class Gallery:
    folder: Path

    def add(self, name: str, figure: Figure, numbers: pd.DataFrame | None = None) -> str:
        """Save the figure, with any `numbers` that no other table holds, and return an address that needs no file."""
        image, path = png(figure), self.folder / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image)
        if numbers is not None:
            write_table(numbers, self.folder / f"{name}.tsv")
        return "data:image/png;base64," + b64encode(image).decode()
