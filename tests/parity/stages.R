# Normalise the simulated study with the original tools, and keep five genes. Run from the repository's root.
cells <- read.delim("tests/parity/cells.tsv.gz", row.names = 1)
counts <- t(as.matrix(cells[, -(1:2)]))
genes <- rownames(counts)[1:5]
batches <- Seurat::SplitObject(Seurat::CreateSeuratObject(counts, meta.data = cells[, 1:2]), "group")
batches <- lapply(batches, function(own) Seurat::FindVariableFeatures(Seurat::NormalizeData(own)))
merged <- Seurat::IntegrateData(Seurat::FindIntegrationAnchors(batches))
values <- data.frame(
  vst = t(sctransform::vst(counts)$y[genes, ]),
  integrated = t(as.matrix(Seurat::GetAssayData(merged)[genes, colnames(counts)]))
)
write.table(round(values, 3), gzfile("tests/parity/r_stages.tsv.gz"), sep = "\t", quote = FALSE, col.names = NA)
