def splits_counts(wildcards):
    return study(wildcards).splits_counts(wildcards.comparison)


def tested_clusters(wildcards):
    if splits_counts(wildcards):
        return files_of(wildcards.study).half_labels
    comparison = study(wildcards).comparisons[wildcards.comparison]
    return cluster_labels(wildcards, *comparison.columns)


# A study in many files is summed in one job for each prepared file.
def pieces_of_sums(wildcards):
    parts = range(len(files_to_prepare(wildcards.study)))
    is_split = len(parts) > 1 and not splits_counts(wildcards)
    return [files_of(wildcards.study).part_sums(wildcards.comparison, part) for part in parts if is_split]


def design_input(wildcards):
    return counts_input(wildcards) | {
        "cells": files_of(wildcards.study).qc_cells,
        "clusters": tested_clusters(wildcards),
        "seen_clusters": cluster_labels(wildcards, "hippo") if splits_counts(wildcards) else [],
    }
