# Fit the simulated study with the original tools. Run from the repository's root.
suppressMessages(library(variancePartition))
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

rows <- function(model, log2fc, pvalue, se = NA) data.frame(model, gene = colnames(counts), log2fc, se, df = NA, pvalue)
each_gene <- function(values, fit) t(apply(values, 2, function(y) fit(cbind(cells, y))))
size <- rowSums(counts)

dream <- function(model, formula, kept = TRUE) {
  data <- edgeR::calcNormFactors(edgeR::DGEList(sums[, kept]))
  weighted <- variancePartition::voomWithDreamWeights(data, formula, samples[kept, ], quiet = TRUE)
  fit <- variancePartition::eBayes(variancePartition::dream(weighted, formula, samples[kept, ], quiet = TRUE))
  rows(model, fit$coefficients[, "groupstim"], fit$p.value[, "groupstim"])
}

mast <- function(model, values, formula, effect, ...) {
  data <- MAST::FromMatrix(t(values), transform(cells, cdr = c(scale(rowMeans(counts > 0)))), check_sanity = FALSE)
  fit <- MAST::zlm(formula, data, ...)
  rows(model, effect(fit)[, "groupstim"], MAST::lrTest(fit, "group")[, "hurdle", "Pr(>Chisq)"])
}

mm_poisson <- function(model, formula) {
  fits <- each_gene(counts, function(data) {
    fit <- blme::bglmer(formula, data, poisson)
    c(lme4::fixef(fit)[[2]], sqrt(vcov(fit, use.hessian = FALSE)[2, 2]))
  })
  rows(model, fits[, 1] / log(2), 2 * pnorm(-abs(fits[, 1] / fits[, 2])), fits[, 2] / log(2))
}

mm_vst <- function() {
  residuals <- t(sctransform::vst(t(counts), verbosity = 0)$y)
  fits <- each_gene(residuals, function(data) coef(summary(lmerTest::lmer(y ~ group + (1 | donor / sample), data)))[2, ])
  rows("mm_vst", fits[, 1], fits[, 5])
}

wilcoxon <- function() {
  data <- Seurat::NormalizeData(Seurat::CreateSeuratObject(t(counts), meta.data = cells), verbose = FALSE)
  found <- Seurat::FindMarkers(data, "stim", "ctrl", "group", logfc.threshold = 0, min.pct = 0, verbose = FALSE)
  with(found[colnames(counts), ], rows("wilcoxon", avg_log2FC, p_val))
}

distinct <- function() {
  values <- list(logcounts = t(log2(1 + counts / size * mean(size))))
  data <- SingleCellExperiment::SingleCellExperiment(values, colData = transform(cells, type = "all"))
  set.seed(0)
  found <- distinct::distinct_test(data, "logcounts", "type", "sample", model.matrix(~ group + donor, samples), 2)
  rows("distinct", NA, found$p_val)
}

results <- suppressWarnings(rbind(
  dream("dream", ~ group + (1 | donor)),
  dream("voom", ~group, samples$sample %in% cells$sample[unpaired]),
  mast("mast", log2(1 + 1e6 * counts / size), ~ group + cdr + donor, function(fit) fit@coefC),
  mast("mast_mixed", log2(1 + counts), ~ group + (1 | sample), function(fit) MAST::logFC(fit)$logFC,
    method = "glmer", ebayes = FALSE, strictConvergence = FALSE
  ),
  mast("mast_nested", log2(1 + 1e6 * counts / size), ~ group + cdr + (1 | donor) + (1 | sample),
    function(fit) fit@coefC,
    method = "glmer", ebayes = FALSE, strictConvergence = FALSE
  ),
  mm_poisson("mm_poisson", y ~ group + offset(log_size) + (1 | sample)),
  mm_poisson("mm_poisson_nested", y ~ group + offset(log_size) + (1 | donor / sample)),
  mm_vst(),
  wilcoxon(),
  distinct(),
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
