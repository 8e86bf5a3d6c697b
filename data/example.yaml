# A small study to copy and edit: two searches and three scores, as the data grow.
name: example
seed: 1
replicates: 30
n_cases: [25, 100, 400, 1600]
sources:
  - {kind: random, n_variables: [10, 20], max_parents: 2}
learners:
  - {method: [hill_climb, k2], score: [bdeu, mdl, qnml], max_parents: 3}
