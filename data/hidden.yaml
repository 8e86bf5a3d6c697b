# The same data sets, with more and more of their variables withheld.
name: hidden
notebook: hidden
seed: 2001
replicates: 100
n_cases: [100, 1000, 10000]
extra_metrics: [compelled_direction_ratio]
sources:
  - {kind: random, n_variables: 20, hidden: [0, 0.1, 0.2, 0.3, 0.4, 0.5]}
learners:
  - {method: [hill_climb, tabu, boss], score: bdeu, max_parents: 3}
  - pc
  - fci
