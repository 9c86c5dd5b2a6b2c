def published_files(wildcards):
    files = study(wildcards).data.files
    return {name: file.path or files_of(wildcards.study).published(name) for name, file in files.items()}


def part_files(wildcards):
    return files_to_prepare(wildcards.study)[int(wildcards.part)]


def is_dense_table(wildcards):
    return format_of(Path(part_files(wildcards)[0])) in TABLES


def given_files(wildcards):
    """All that the results rest on."""
    own = study(wildcards)
    listed = [file for some in files_to_prepare(wildcards.study) for file in some]
    files = [data_file(wildcards), *listed, *published_files(wildcards).values(), *metadata_files(wildcards)]
    return list(dict.fromkeys([*files, *gmt_files(wildcards)]))
