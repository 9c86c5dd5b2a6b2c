# Usage: Rscript pseudobulk_speed.R edger|deseq2 COUNTS DESIGN REPEATS. Prints the median wall seconds.
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.table(arguments[2]))
design <- as.matrix(read.table(arguments[3]))
suppressMessages(library(c(edger = "edgeR", deseq2 = "DESeq2")[[arguments[1]]], character.only = TRUE))
fit <- switch(arguments[1],
  edger = function() glmQLFTest(glmQLFit(estimateDisp(calcNormFactors(DGEList(counts)), design), design)),
  deseq2 = function() {
    results(DESeq(DESeqDataSetFromMatrix(counts, data.frame(row.names = colnames(counts)), design), quiet = TRUE))
  }
)
cat(median(replicate(as.integer(arguments[4]), system.time(suppressMessages(fit()))[["elapsed"]])))
