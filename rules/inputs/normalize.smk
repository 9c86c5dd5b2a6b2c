def integration_column(wildcards):
    settings = study(wildcards)
    return (settings.integrate_by or settings.batch or settings.donor) if wildcards.normalization == "integrated" else ""


def study_normalizations(wildcards):
    return [files_of(wildcards.study).fitted(name) for name in study(wildcards).variants if name in FITTED]
