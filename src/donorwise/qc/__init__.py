"""Which cells and genes enter the analysis."""
