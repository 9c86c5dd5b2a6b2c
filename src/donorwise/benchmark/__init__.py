"""Scoring methods where the truth is known: data sets -> trials -> scores."""
