# Usage: Rscript stages_speed.R FOLDER STAGE. Prints the original's seconds, and leaves its result in FOLDER.
arguments <- commandArgs(trailingOnly = TRUE)
inside <- function(name) file.path(arguments[1], name)
counts <- as(Matrix::readMM(inside("counts.mtx")), "CsparseMatrix")
dimnames(counts) <- list(readLines(inside("genes.txt")), paste0("c", seq_len(ncol(counts))))
cells <- read.delim(inside("cells.tsv"), stringsAsFactors = TRUE)
rownames(cells) <- colnames(counts)
expressed <- counts[Matrix::rowMeans(counts > 0) > 0.05, ]
invisible(loadNamespace(c(hippo = "HIPPO", vst = "sctransform", integrated = "Seurat", anova = "stats", mixed = "variancePartition")[[arguments[2]]]))

stage <- switch(arguments[2],
  hippo = function() {
    data <- SingleCellExperiment::SingleCellExperiment(list(counts = counts))
    found <- HIPPO::hippo(data, K = 10, feature_method = "zero_inflation", clustering_method = "kmeans", verbose = FALSE)
    found@int_metadata$hippo$labelmatrix
  },
  vst = function() t(sctransform::vst(counts, verbosity = 0)$y[rownames(expressed), ]),
  integrated = function() {
    batches <- Seurat::SplitObject(Seurat::CreateSeuratObject(counts, meta.data = cells), "batch")
    batches <- lapply(batches, function(own) Seurat::FindVariableFeatures(Seurat::NormalizeData(own, verbose = FALSE), verbose = FALSE))
    merged <- Seurat::IntegrateData(Seurat::FindIntegrationAnchors(batches, verbose = FALSE), verbose = FALSE)
    Matrix::t(Seurat::GetAssayData(merged)[, colnames(counts)])
  },
  anova = function() t(apply(log2(1 + as.matrix(expressed)), 1, function(y) anova(lm(y ~ donor + group, cells))[["Sum Sq"]])),
  mixed = function() {
    variancePartition::fitExtractVarPartModel(log2(1 + as.matrix(expressed[1:200, ])), ~ (1 | donor) + (1 | group), cells)
  }
)
set.seed(1)
invisible(capture.output(seconds <- system.time(result <- suppressWarnings(suppressMessages(stage())))[["elapsed"]]))
write.table(signif(as.matrix(result), 9), inside("result.tsv"), sep = "\t", quote = FALSE, col.names = NA)
cat(seconds * if (arguments[2] == "mixed") nrow(expressed) / 200 else 1)
