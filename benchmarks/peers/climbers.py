"""One greedy search with BIC and three parents, in each peer. Reading the data is not timed."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd

import bnlab

Timed = tuple[bnlab.Graph, float]

_R = """
suppressMessages(library(bnlearn))
whole <- read.csv(commandArgs(TRUE)[1], na.strings = "")
whole[] <- lapply(whole, function(x) if (is.double(x)) x else factor(x))
search <- function(data) suppressWarnings(%s)
invisible(try(search(whole[1:3]), silent = TRUE))  # to load its code
used <- system.time(graph <- search(whole))
cat(used[["user.self"]] + used[["sys.self"]], paste(graph$arcs[, 1], graph$arcs[, 2], sep = ">"))
"""


def ours(data: pd.DataFrame, method: str = "hill_climb") -> Timed:
    """bnlab, whose time does include checking and encoding the frame."""
    started = time.process_time()
    options = {"restarts": 0} if method == "boss" else {}
    graph = bnlab.learn(data, method, score="bic", max_parents=3, seed=0, **options)
    return graph, time.process_time() - started


def bnlearn(data: pd.DataFrame, search: str = "hc") -> Timed:
    return in_r(data, f"{search}(data, score = 'bic', maxp = 3)")


def in_r(data: pd.DataFrame, call: str) -> Timed:
    """A call of bnlearn's on `data`, through the Rscript on PATH or the one that RSCRIPT names."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data.csv"), Path(folder, "search.R")
        data.to_csv(table, index=False)
        script.write_text(_R % call)
        rscript = os.environ.get("RSCRIPT", "Rscript")
        command = [shutil.which(rscript) or rscript, script, table]
        seconds, *arcs = subprocess.check_output(command, text=True).split()
    return bnlab.Graph(data.columns, [arc.split(">") for arc in arcs]), float(seconds)


def pyagrum(data: pd.DataFrame) -> Timed:
    import pyagrum as gum

    template = gum.BayesNet()
    for name in data:
        template.add(gum.LabelizedVariable(name, name, list(map(str, data[name].cat.categories))))
    learner = gum.BNLearner(data, template)
    learner.setNumberOfThreads(1)
    learner.useScoreBIC()
    learner.useNoPrior()
    learner.useGreedyHillClimbing()
    learner.setMaxIndegree(3)
    started = time.process_time()
    dag = learner.learnDAG()
    seconds = time.process_time() - started
    arcs = [[learner.nameFromId(end) for end in arc] for arc in dag.arcs()]
    return bnlab.Graph(data.columns, arcs), seconds


def pgmpy(data: pd.DataFrame) -> Timed:
    from pgmpy.causal_discovery import HillClimbSearch

    search = HillClimbSearch(
        scoring_method="bic-d", max_indegree=3, return_type="dag", show_progress=False
    )
    started = time.process_time()
    graph = search.fit(data).causal_graph_
    return bnlab.as_graph(graph), time.process_time() - started
