"""Plots of the tables. Each function takes a table and returns a matplotlib Figure."""
