"""One file for each method, with a `fit(sums, design, options)`, and one entry in `registry`."""
