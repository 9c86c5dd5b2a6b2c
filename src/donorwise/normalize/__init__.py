"""Normalisations: those that need only a cell's library size, and those fitted on the whole study."""
