"""Readers of published layouts. Each has a `read(files)`, and an entry in `config.data.READERS`."""
