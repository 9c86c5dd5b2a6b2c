"""Getting counts and cell labels out of the files that users bring."""
