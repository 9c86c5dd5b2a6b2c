"""A file NAME.py here, with a `fit(sums, design, options)`, is the method NAME. See docs/adding-a-method.md."""
