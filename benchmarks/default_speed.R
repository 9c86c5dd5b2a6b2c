# Usage: Rscript default_speed.R COUNTS DESIGN REPEATS. Prints edgeR QL's median wall seconds.
suppressMessages(library(edgeR))
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as.matrix(read.table(arguments[1]))
design <- as.matrix(read.table(arguments[2]))
fit <- function() glmQLFTest(glmQLFit(estimateDisp(calcNormFactors(DGEList(counts)), design), design))
cat(median(replicate(as.integer(arguments[3]), system.time(fit())[["elapsed"]])))
