"""Simulated data, always labelled as such."""
