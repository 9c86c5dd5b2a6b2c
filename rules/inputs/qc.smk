def sample_conditions(wildcards):
    conditions = {own.condition for own in study(wildcards).comparisons.values() if not (own.continuous or own.against_rest)}
    return sorted(name for name in conditions if not study(wildcards).needs_clusters(name))
