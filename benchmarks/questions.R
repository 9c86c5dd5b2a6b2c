# edgeR's quasi-likelihood test of the last column of a model matrix. Arguments: counts, model matrix, output.
suppressMessages(library(edgeR))
paths <- commandArgs(TRUE)
model <- as.matrix(read.delim(paths[2]))
y <- estimateDisp(calcNormFactors(DGEList(read.delim(paths[1], row.names = 1))), model)
write.table(glmQLFTest(glmQLFit(y, model))$table, paths[3], sep = "\t", quote = FALSE)
