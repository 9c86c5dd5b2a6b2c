# Usage: Rscript methods_speed.R FOLDER METHOD GENES. Prints the original's seconds for FOLDER's tested genes.
# With fewer GENES than those, it is timed on that many and on a few, and the line through the two is extended.
arguments <- commandArgs(trailingOnly = TRUE)
all_counts <- as(Matrix::readMM(file.path(arguments[1], "counts.mtx")), "CsparseMatrix")
dimnames(all_counts) <- list(paste0("g", seq_len(nrow(all_counts))), paste0("c", seq_len(ncol(all_counts))))
cells <- read.delim(file.path(arguments[1], "cells.tsv"), stringsAsFactors = TRUE)
samples <- cells[match(levels(cells$sample), cells$sample), ]
rownames(samples) <- samples$sample
scaled <- function(counts, total) Matrix::t(Matrix::t(counts) * (total / cells$size))
summed <- function(counts) as.matrix(counts %*% Matrix::t(Matrix::fac2sparse(cells$sample)))
each_gene <- function(values, fit) for (gene in seq_len(nrow(values))) try(fit(cbind(cells, y = values[gene, ])))
hurdle <- function(values, formula, ...) {
  MAST::lrTest(MAST::zlm(formula, MAST::FromMatrix(log2(1 + as.matrix(values)), cells, check_sanity = FALSE), ...), "group")
}

# Each prepares its input, and returns the step that is timed.
prepare <- switch(arguments[2],
  mast = function(counts) function() hurdle(scaled(counts, 1e6), ~ group + cdr + donor),
  mast_mixed = function(counts) {
    function() hurdle(counts, ~ group + (1 | sample), method = "glmer", ebayes = FALSE, strictConvergence = FALSE)
  },
  mm_poisson = function(counts) {
    formula <- y ~ group + offset(log(size / mean(size))) + (1 | sample)
    function() each_gene(as.matrix(counts), function(data) summary(blme::bglmer(formula, data, poisson)))
  },
  mm_vst = function(counts) {
    mean <- outer(Matrix::rowSums(counts), cells$size / sum(cells$size))
    residuals <- (as.matrix(counts) - mean) / sqrt(mean + mean^2 / 2) # the transformation is not timed
    function() each_gene(residuals, function(data) summary(lmerTest::lmer(y ~ group + (1 | sample), data)))
  },
  dream = function(counts) {
    suppressMessages(library(variancePartition))
    formula <- ~ group + (1 | donor)
    function() {
      weighted <- voomWithDreamWeights(edgeR::calcNormFactors(edgeR::DGEList(summed(counts))), formula, samples)
      eBayes(dream(weighted, formula, samples))
    }
  },
  wilcoxon = function(counts) {
    data <- Seurat::CreateSeuratObject(counts, meta.data = `rownames<-`(cells, colnames(counts)))
    function() Seurat::FindMarkers(Seurat::NormalizeData(data), "stim", "ctrl", "group", logfc.threshold = 0, min.pct = 0)
  },
  distinct = function(counts) {
    values <- list(logcounts = log1p(scaled(counts, mean(cells$size))))
    data <- SingleCellExperiment::SingleCellExperiment(values, colData = transform(cells, type = "all"))
    function() distinct::distinct_test(data, "logcounts", "type", "sample", model.matrix(~ group + donor, samples), 2)
  },
  edger = function(counts) {
    suppressMessages(library(edgeR))
    design <- model.matrix(~ donor + group, samples)
    function() glmQLFTest(glmQLFit(estimateDisp(calcNormFactors(DGEList(summed(counts))), design), design))
  },
  deseq2 = function(counts) {
    suppressMessages(library(DESeq2))
    function() results(DESeq(DESeqDataSetFromMatrix(summed(counts), samples, ~ donor + group)))
  }
)

seconds <- function(n) {
  step <- prepare(all_counts[seq_len(n), ])
  capture.output(taken <- system.time(suppressWarnings(suppressMessages(step())))[["elapsed"]])
  taken
}
n <- min(as.integer(arguments[3]), nrow(all_counts))
base <- if (arguments[2] == "deseq2") 50 else 5 # DESeq2's trend needs more
invisible(seconds(base)) # loads the packages
few <- seconds(base)
many <- seconds(n)
cat(many + (many - few) / (n - base) * (nrow(all_counts) - n))
