# Each graph is also judged on held-out cases. The variable to predict is the last column.
name: prediction
notebook: prediction
seed: 1997
replicates: 50
n_cases: [25, 100, 1000]
n_test: 1000
sources:
  - {kind: random, n_variables: 12}
  - {kind: network, name: sachs, label: sachs}
  - {kind: network, name: child, label: child}
  - {kind: network, name: alarm, label: alarm}
learners:
  - {method: hill_climb, score: [bdeu, bayes, mdl, aic, qnml], max_parents: 3}
  - {method: tabu, score: [bdeu, k2], max_parents: 3}
  - chow_liu
  - naive_bayes
