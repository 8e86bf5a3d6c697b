# The same data sets complete, and with values missing by three mechanisms, under each treatment.
# With a fifth of ten columns missing, about one row in nine is complete, so `drop` has rows to use.
# The columns are discrete, since `state` is refused on continuous ones.
name: gaps
notebook: gaps
seed: 1976
replicates: 40
n_cases: [200, 1000, 10000]
sources:
  - {kind: random, n_variables: 10, label: complete}
  - {kind: random, n_variables: 10, missing: [0.05, 0.2], missing_kind: [mcar, mar, mnar]}
learners:
  - {method: boss, score: bdeu, max_parents: 3, restarts: 0, incomplete: drop, label: drop}
  - {method: boss, score: bdeu, max_parents: 3, restarts: 0, incomplete: state, label: state}
  - {method: boss, score: bdeu, max_parents: 3, restarts: 0, incomplete: impute, label: impute}
