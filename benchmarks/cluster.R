# R's side of the benchmarks: cluster.R JOB FILE COLUMNS CORES. Prints the seconds, then "algorithm k value" lines.
library(cluster)
library(parallel)
arguments <- commandArgs(TRUE)
x <- matrix(readBin(arguments[2], "double", file.size(arguments[2]) / 8), ncol = as.integer(arguments[3]), byrow = TRUE)
job <- arguments[1]
ks <- 2:10
started <- Sys.time()
if (job != "clara") d <- dist(x)

cuts <- function(tree) function(k) cutree(tree, k)
labeller <- function(name) switch(name,
  single = , complete = , average = cuts(hclust(d, name)),
  median = , centroid = cuts(hclust(d^2, name)),
  ward = cuts(hclust(d, "ward.D2")),
  diana = cuts(as.hclust(diana(d, keep.diss = FALSE))),
  kmeans = function(k) kmeans(x, k, nstart = 17, iter.max = 100)$cluster,
  pam = function(k) pam(d, k, cluster.only = TRUE, pamonce = 3),
  clara = function(k) clara(x, k, samples = 50, pamLike = TRUE)$clustering,
  fanny = function(k) fanny(d, k, cluster.only = TRUE)$clustering)

# One task per tree, and one per k for the rest, slowest first.
trees <- c("diana", "single", "complete", "average", "median", "centroid", "ward")
names <- if (job == "sweep") c("diana", "fanny", "pam", "kmeans", "clara", trees[-1]) else job
tasks <- unlist(lapply(names, function(name) {
  if (name %in% trees) list(list(name, ks)) else lapply(rev(ks), function(k) list(name, k))
}), recursive = FALSE)

lines <- mclapply(tasks, mc.cores = as.integer(arguments[4]), mc.preschedule = job == "clara", FUN = function(task) {
  name <- task[[1]]
  if (job == "clara") return(paste(name, task[[2]], clara(x, task[[2]], samples = 50, pamLike = TRUE)$objective))
  label <- labeller(name)
  sapply(task[[2]], function(k) {
    labels <- suppressWarnings(label(k))
    paste(name, k, if (length(unique(labels)) > 1) format(mean(silhouette(labels, d)[, 3]), digits = 15) else "nan")
  })
})
cat(as.numeric(Sys.time() - started, units = "secs"), unlist(lines), sep = "\n")
