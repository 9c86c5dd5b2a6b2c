# Fit the simulated study with the original tools. Run from the repository's root.
cells <- read.delim("tests/parity/cells.tsv.gz", row.names = 1, stringsAsFactors = TRUE)
counts <- as.matrix(cells[, -(1:2)])
cells <- transform(cells[, 1:2], sample = interaction(donor, group), log_size = log(rowSums(counts)))
unpaired <- (cells$donor %in% c("d0", "d1", "d2")) == (cells$group == "ctrl")

pql <- function(model, fixed, random, family, rows = TRUE) {
  do.call(rbind, lapply(colnames(counts), function(gene) {
    data <- transform(cells, y = counts[, gene], detected = as.numeric(counts[, gene] > 0))[rows, ]
    steps <- 0
    fit <- withCallingHandlers(
      tryCatch(MASS::glmmPQL(fixed, random, family, data), error = function(e) NULL),
      message = function(m) {
        steps <<- steps + 1
        invokeRestart("muffleMessage")
      }
    )
    if (is.null(fit) || steps >= 10) return(NULL)
    row <- summary(fit)$tTable["groupstim", ]
    data.frame(model, gene, log2fc = row[[1]] / log(2), se = row[[2]] / log(2), df = row[[3]], pvalue = row[[5]])
  }))
}

samples <- unique(cells[, c("donor", "group", "sample")])
sums <- t(rowsum(counts, cells$sample))[, as.character(samples$sample)]
rownames(samples) <- colnames(sums)

edger <- function(model, fit, test) {
  design <- model.matrix(~ donor + group, samples)
  data <- edgeR::estimateDisp(edgeR::calcNormFactors(edgeR::DGEList(sums)), design)
  with(test(fit(data, design))$table, data.frame(
    model, gene = rownames(sums), log2fc = logFC, se = NA, df = NA, pvalue = PValue
  ))
}

deseq2 <- function() {
  fit <- DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(sums, samples, ~ donor + group), quiet = TRUE)
  with(as.data.frame(DESeq2::results(fit)), data.frame(
    model = "deseq2", gene = rownames(sums), log2fc = log2FoldChange, se = lfcSE, df = NA, pvalue
  ))
}

results <- suppressWarnings(rbind(
  pql("poisson_donor", y ~ group, ~ 1 | donor, poisson),
  pql("poisson", y ~ group, ~ 1 | donor / sample, poisson),
  pql("binomial", detected ~ group, ~ 1 | donor / sample, binomial),
  pql("offset", y ~ group + offset(log_size), ~ 1 | donor / sample, poisson),
  pql("covariate", y ~ log_size + group, ~ 1 | donor / sample, poisson),
  pql("unpaired", y ~ group, ~ 1 | donor, poisson, unpaired),
  deseq2(),
  edger("edger_ql", edgeR::glmQLFit, edgeR::glmQLFTest),
  edger("edger_lrt", edgeR::glmFit, edgeR::glmLRT)
))
write.table(format(results, digits = 8, trim = TRUE), gzfile("tests/parity/r_results.tsv.gz"),
  sep = "\t", quote = FALSE, row.names = FALSE
)
