"""The one result table: which genes are tested, their adjusted p-values, and the calls."""
