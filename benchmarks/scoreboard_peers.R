# Usage: Rscript scoreboard_peers.R FOLDER. For each NAME.counts and NAME.design in it, writes the p-values to NAME.p.
suppressMessages({
  library(edgeR)
  library(DESeq2)
})

peers <- list(
  edger_ql = function(counts, design) {
    glmQLFTest(glmQLFit(estimateDisp(calcNormFactors(DGEList(counts)), design), design))$table$PValue
  },
  voom = function(counts, design) {
    eBayes(lmFit(voom(calcNormFactors(DGEList(counts)), design), design))$p.value[, ncol(design)]
  },
  voom_weights = function(counts, design) {
    eBayes(lmFit(voomWithQualityWeights(calcNormFactors(DGEList(counts)), design), design))$p.value[, ncol(design)]
  },
  deseq2 = function(counts, design) {
    data <- DESeqDataSetFromMatrix(counts, data.frame(row.names = colnames(counts)), design)
    size_factors <- if (sum(rowSums(counts == 0) == 0) >= 20) "ratio" else "poscounts"
    results(DESeq(data, sfType = size_factors, quiet = TRUE), independentFiltering = FALSE)$pvalue
  }
)

for (file in list.files(commandArgs(trailingOnly = TRUE)[1], "[.]counts$", full.names = TRUE)) {
  counts <- as.matrix(read.table(file))
  design <- as.matrix(read.table(sub("counts$", "design", file)))
  # Without planted effects, only edgeR is needed: it is the yardstick of calibration.
  wanted <- if (grepl("null[.]counts$", file)) peers["edger_ql"] else peers
  p <- sapply(wanted, function(peer) {
    tryCatch(suppressMessages(suppressWarnings(peer(counts, design))), error = function(e) rep(NA, nrow(counts)))
  })
  write.table(p, sub("counts$", "p", file), sep = "\t", quote = FALSE, row.names = FALSE)
}
