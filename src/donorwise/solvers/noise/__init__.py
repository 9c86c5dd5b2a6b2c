"""How the samples vary, learned from many genes at once: each one's noisiness, and the factors that they share.

With the nuisance columns projected out and counting noise whitened, a gene's log counts are normal:

    y ~ N(centre + effect x response, counting I + variance Sigma),    Sigma = diag(noise) + factors factors'

`counting` is known and `variance` is the gene's own. Most genes have no effect; the others' is wide. Residuals
show Sigma in every direction but the group's. The genes with no effect show that direction too, which is where the
power comes from: it tells how much of a difference between the groups is the factors' doing.
"""
