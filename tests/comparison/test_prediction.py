import math

import networkx as nx
import numpy as np
import pytest
from helpers import dependent_data, random_graph, seeds
from hypothesis import given, settings

import bnlab
from bnlab.comparison.prediction import predict, read_columns
from bnlab.core.frames import to_table
from bnlab.graph import to_matrix
from bnlab.graph.equivalence import extend, to_dag


def naive_prediction(table, n_fitted, dag):
    train, test = table.codes.T[:n_fitted], table.codes.T[n_fitted:]

    def log_joint(case):
        total = 0
        for child, parents in enumerate(dag.T):
            alike = train[(train[:, parents] == case[parents]).all(axis=1), child]
            total += math.log(
                ((alike == case[child]).sum() + 1) / (len(alike) + table.n_states[child])
            )
        return total

    credit = []
    for case in test:
        joints = [log_joint(np.append(case[:-1], state)) for state in range(table.n_states[-1])]
        best = np.isclose(joints, max(joints), rtol=0, atol=1e-9)
        credit.append(best[case[-1]] / best.sum())
    return [np.mean([log_joint(case) for case in test]), np.mean(credit)]


@settings(max_examples=40)
@given(seeds)
def test_held_out_scores_match_the_reference_implementation(seed):
    data = dependent_data(seed, 30, [3, 1, 4, 2, 3])
    graph = to_matrix(random_graph(seed, 5, 0.3))
    found = list(predict(read_columns(data), 20, graph).values())
    assert found == pytest.approx(naive_prediction(to_table(data), 20, to_dag(graph)))


@given(seeds)
def test_any_graph_becomes_a_dag_with_its_edges(seed):
    graph = to_matrix(random_graph(seed, 6, 0.25))
    dag = to_dag(graph)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(dag))
    assert ((dag | dag.T) == (graph | graph.T)).all()
    arcs = graph & ~graph.T
    if nx.is_directed_acyclic_graph(nx.DiGraph(arcs)):
        assert dag[arcs].all()
    if (extension := extend(graph)) is not None:
        assert (dag == extension).all()


def test_a_learner_never_sees_the_held_out_cases(study, tmp_path):
    def copies(n_cases, *, seed):
        data = dependent_data(seed, n_cases, [2]).assign(X1=lambda d: d["X0"])
        return data, bnlab.Graph(data, [("X0", "X1")])

    def strict(data, *, seed):
        assert len(data) == 40
        return bnlab.Graph(data)

    study |= {"n_cases": 40, "n_test": 50, "sources": [copies], "learners": ["naive_bayes", strict]}
    table = bnlab.run_study(study, out=tmp_path, workers=1).summary("learner").set_index("learner")
    assert table["n_failed"].sum() == 0
    assert table.at["naive_bayes", "test_accuracy"] == 1 > table.at["strict", "test_accuracy"]


def test_another_n_test_serves_no_stale_rows(study, tmp_path):
    study |= {"learners": ["k2"]}
    assert "test_accuracy" not in bnlab.run_study(study, out=tmp_path, workers=1).runs
    runs = bnlab.run_study(study | {"n_test": 1}, out=tmp_path, workers=1).runs
    assert runs["test_accuracy"].isin([0, 1 / 3, 1 / 2, 1]).all()
