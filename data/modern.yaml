# Today's searches and tests of independence, from 10 to 10,000 cases.
name: modern
notebook: modern
seed: 2023
replicates: 40
n_cases: [10, 100, 1000, 10000]
extra_metrics: [cpdag_shd, near_misses, compelled_direction_ratio]
sources:
  - {kind: random, n_variables: 10}
learners:
  - method: [k2, hill_climb, repeated_hill_climb, tabu, boss, exact]
    score: [bdeu, bayes, mdl, qnml]
    max_parents: 3 # as in the paper, and in the true networks
  - {method: [ges, mmhc], score: [bdeu], max_parents: 3}
  - pc
  - fci
  - three_phase
  - {method: chow_liu, score: bdeu}
