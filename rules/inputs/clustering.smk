def umap_columns(wildcards):
    settings = study(wildcards)
    groups = [settings.kind_column, *(comparison.condition for comparison in settings.comparisons.values())]
    columns = ["hippo" if settings.clustering else None, settings.donor, settings.batch, *groups]
    return [name for name in dict.fromkeys(columns) if name][:6]
