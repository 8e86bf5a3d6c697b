# Any of bnlearn's searches, such as hc, tabu, mmhc or pc.stable, as a command of bnlab's:
# Rscript bnlearn.R {data} {graph} {seconds} {seed} {algorithm}
library(bnlearn)
given <- as.list(commandArgs(trailingOnly = TRUE))
names(given) <- c("data", "graph", "seconds", "seed", "algorithm")

# Discrete variables come as whole numbers, and continuous ones never do.
data <- read.csv(given$data)
data[] <- lapply(data, function(column) if (is.integer(column)) factor(column) else column)
# bnlearn refuses a constant column. An edge list need not name a variable that has no edge.
data <- Filter(function(column) length(unique(na.omit(column))) > 1, data)

search <- getExportedValue("bnlearn", given$algorithm)
set.seed(as.integer(given$seed))
started <- Sys.time()
edges <- if (ncol(data) > 1) arcs(search(data)) else cbind(from = character(), to = character())
seconds <- as.numeric(Sys.time() - started, units = "secs")

write.csv(edges, given$graph, row.names = FALSE)
cat(seconds, file = given$seconds)
