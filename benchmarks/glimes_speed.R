# Usage: Rscript glimes_speed.R glmmPQL|nebula FOLDER. Prints the wall seconds of the fits, without loading.
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as(Matrix::readMM(file.path(arguments[2], "counts.mtx")), "CsparseMatrix")
cells <- read.delim(file.path(arguments[2], "cells.tsv"), stringsAsFactors = TRUE)

if (arguments[1] == "glmmPQL") {
  invisible(loadNamespace("nlme"))
  counts <- as.matrix(counts)
  fit_all <- function() {
    for (gene in seq_len(nrow(counts))) {
      cells$y <- counts[gene, ]
      try(silent = TRUE, summary(MASS::glmmPQL(y ~ group, ~ 1 | donor / sample, poisson, cells, verbose = FALSE)))
    }
  }
} else {
  suppressMessages(library(nebula))
  fit_all <- function() {
    nebula(counts, cells$sample, model.matrix(~group, cells), cells$library_size, ncore = 1, verbose = FALSE)
  }
}
cat("\n", system.time(suppressWarnings(fit_all()))[["elapsed"]])
